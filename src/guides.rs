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
            "[attributes]: crate::guides::attributes\n",
            "[catalogues]: crate::guides::catalogues\n",
            "[checkout]: crate::guides::checkout\n",
            "[context]: crate::guides::context\n",
            "[experiments]: crate::guides::experiments\n",
            "[glossary]: crate::guides::glossary\n",
            "[logs]: crate::guides::logs\n",
            "[map]: crate::guides::map\n",
            "[methods]: crate::guides::methods\n",
            "[operating]: crate::guides::operating\n",
            "[policies]: crate::guides::policies\n",
            "[replicas]: crate::guides::replicas\n",
            "[reports]: crate::guides::reports\n",
            "[routing]: crate::guides::routing\n",
            "[saving]: crate::guides::saving\n",
            "[stores]: crate::guides::stores\n",
            "[studies]: crate::guides::studies\n",
            "[verdicts]: crate::guides::verdicts\n\n",
            include_str!(concat!("../docs/", stringify!($name), ".md")),
        )]
        pub mod $name {}
    };
}

guide!(amounts);
guide!(attributes);
guide!(catalogues);
guide!(checkout, "experiment");
guide!(context);
guide!(experiments, "experiment");
guide!(glossary);
guide!(logs);
guide!(map);
guide!(methods);
guide!(operating, "experiment");
guide!(policies);
guide!(replicas, "sqlite");
guide!(reports);
guide!(routing);
guide!(saving, "serde");
guide!(stores, "sqlite", "redis");
guide!(studies);
guide!(verdicts, "experiment");

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
