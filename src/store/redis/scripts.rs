//! The Lua scripts, and the commands that run them on the keys of an experiment or a log.

use std::sync::LazyLock;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode, utf8_percent_encode};
use redis::{
    Cmd, ConnectionLike, ErrorKind, FromRedisValue, RedisResult, ServerErrorKind, ToRedisArgs,
    Value,
};

/// As in `prelude.lua`.
pub(super) const FORMAT: u8 = 3;

/// The pattern of the keys that end in `key`, for any name.
pub(super) fn pattern(key: &str) -> String {
    format!("multiarm:{{*}}:{key}")
}

/// The name in a key that matches a [`pattern`].
pub(super) fn name_in(key: &[u8]) -> Option<String> {
    let name = key
        .strip_prefix(b"multiarm:{")?
        .split(|&byte| byte == b'}')
        .next()?;
    Some(percent_decode(name).decode_utf8().ok()?.into_owned())
}

pub(super) struct Script {
    pub source: &'static str,
    pub hash: String,
}

/// With a `#!lua` line, a Redis that is out of memory or read-only refuses a script that writes
/// before it starts.
macro_rules! script {
    ($flags:literal, $($body:literal),+) => {
        std::sync::LazyLock::new(|| {
            let source = concat!(
                "#!lua",
                $flags,
                "\n",
                include_str!("prelude.lua"),
                $(include_str!($body)),+
            );
            let hash = redis::Script::new(source).get_hash().to_owned();
            $crate::store::redis::scripts::Script { source, hash }
        })
    };
}
pub(super) use script;

pub(super) static DELETE: LazyLock<Script> = script!(" flags=allow-oom", "delete.lua");

/// A script with its keys and arguments.
pub(super) struct Call {
    script: &'static Script,
    /// `EVALSHA`, the script's hash, and the rest.
    command: Cmd,
}

impl Call {
    pub fn new(script: &'static Script, name: &str, keys: &[&str]) -> Self {
        // The braces put all the keys in one cluster slot, and the encoded name cannot close them.
        let name = utf8_percent_encode(name, NON_ALPHANUMERIC).to_string();
        let mut command = redis::cmd("EVALSHA");
        command.arg((&script.hash, keys.len()));
        for key in keys {
            command.arg(format!("multiarm:{{{name}}}:{key}"));
        }
        Self { script, command }
    }

    /// Gives the script `args.name`.
    pub fn with(mut self, name: &str, value: impl ToRedisArgs) -> Self {
        self.command.arg(name).arg(value);
        self
    }

    /// A server that lacks the script is sent it with `EVAL`. Proxies refuse `SCRIPT LOAD`, which
    /// has no key to say which server it is for.
    pub fn run<T: FromRedisValue>(&self, connection: &mut dyn ConnectionLike) -> RedisResult<T> {
        match self.command.query(connection) {
            Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::NoScript) => {
                let mut eval = redis::cmd("EVAL");
                eval.arg(self.script.source);
                for argument in self.command.args_iter().skip(2) {
                    if let redis::Arg::Simple(bytes) = argument {
                        eval.arg(bytes);
                    }
                }
                eval.query(connection)
            }
            result => result,
        }
    }

    /// Runs this and `next` in one round trip if it can, and returns the reply to `next`.
    pub fn run_before<T: FromRedisValue>(
        &self,
        next: &Self,
        connection: &mut dyn ConnectionLike,
    ) -> RedisResult<T> {
        let both = [&self.command, &next.command]
            .map(Cmd::get_packed_command)
            .concat();
        let replies = connection.req_packed_commands(&both, 0, 2)?;
        match <[Value; 2]>::try_from(replies) {
            Ok([Value::Okay, reply]) if !matches!(reply, Value::ServerError(_)) => {
                Ok(T::from_redis_value(reply)?)
            }
            // Both are safe to repeat, and one at a time they load their scripts or give their errors.
            _ => self
                .run::<()>(connection)
                .and_then(|()| next.run(connection)),
        }
    }
}
