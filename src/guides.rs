//! The manual, one page for each job. These modules hold no code.

/// Makes a file in `docs/` a page. Its code is tested when the features that it needs are on.
///
/// A guide links to another as `[text][name]`, and defines `name` as that guide's file. Markdown
/// keeps the first definition of a name, so those given here take over.
macro_rules! guide {
    ($name:ident $(, $feature:literal)*) => {
        #[cfg(any(not(doctest), all($(feature = $feature),*)))]
        #[doc = concat!(
            "[amounts]: crate::guides::amounts\n",
            "[catalogues]: crate::guides::catalogues\n",
            "[checkout]: crate::guides::checkout\n",
            "[context]: crate::guides::context\n",
            "[experiments]: crate::guides::experiments\n",
            "[logs]: crate::guides::logs\n",
            "[performance]: crate::guides::performance\n",
            "[policies]: crate::guides::policies\n",
            "[reports]: crate::guides::reports\n",
            "[routing]: crate::guides::routing\n",
            "[saving]: crate::guides::saving\n",
            "[stores]: crate::guides::stores\n",
            "[verdicts]: crate::guides::verdicts\n\n",
            include_str!(concat!("../docs/", stringify!($name), ".md")),
        )]
        pub mod $name {}
    };
}

guide!(amounts);
guide!(catalogues);
guide!(checkout, "experiment");
guide!(context);
guide!(experiments, "experiment");
guide!(logs);
guide!(performance);
guide!(policies);
guide!(reports);
guide!(routing);
guide!(saving, "serde");
guide!(stores, "sqlite", "redis");
guide!(verdicts, "experiment");

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
