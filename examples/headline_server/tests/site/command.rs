//! The program itself.

use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;

#[test]
fn a_busy_port_is_named() {
    let taken = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_headline-server"))
        .args(["--port", &port])
        .current_dir(&folder)
        .output()
        .unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success());
    assert!(
        message.contains(&format!("port {port}")) && message.contains("--port"),
        "{message}"
    );
}
