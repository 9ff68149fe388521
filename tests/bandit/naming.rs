//! The types that an arm may have, and the ways to name one.

use std::sync::Arc;

use multiarm::Bandit;

#[test]
fn string_arms_are_found_by_any_form_of_their_name() {
    let mut owned = Bandit::new(["a", "b"].map(String::from)).unwrap();
    let mut shared = Bandit::new(["a", "b"].map(Arc::<str>::from)).unwrap();
    let mut literal = Bandit::new(["a", "b"]).unwrap();
    let name = String::from("b");
    let arc = Arc::<str>::from("b");
    for result in [
        owned.update("b", true),
        owned.update(&name, true),
        owned.update(name.clone(), true),
        shared.update("b", true),
        shared.update(&arc, true),
        shared.update(&name, true),
        literal.update("b", true),
        literal.update(["b"].first().unwrap(), true),
        literal.update(&name, true),
    ] {
        result.unwrap();
    }
    let found = [
        owned.posterior("b"),
        shared.posterior(arc),
        literal.posterior("b"),
    ];
    assert_eq!(found.map(|posterior| posterior.unwrap().plays()), [3; 3]);
    assert_eq!(owned.select_among([&name]).unwrap(), "b");
}

#[test]
fn arms_are_added_and_filtered_by_any_form_of_their_name() {
    let mut owned = Bandit::new([String::from("a")]).unwrap();
    let (name, names) = (String::from("c"), vec!["b"]);
    owned.add_arm("b").unwrap();
    owned.add_arm(&name).unwrap();
    assert_eq!(owned.select_among(&names).unwrap(), "b");
    assert_eq!(owned.select_among([&name].iter()).unwrap(), "c");

    let mut shared = Bandit::new([Arc::<str>::from("a")]).unwrap();
    shared.add_arm("b").unwrap();
    assert_eq!(&*shared.select_among(&names).unwrap(), "b");

    let mut numbered = Bandit::new(0..2).unwrap();
    numbered.add_arm(2).unwrap();
    [3, 4].iter().for_each(|arm| numbered.add_arm(arm).unwrap());
    assert_eq!(numbered.arm_count(), 5);
}

#[test]
fn only_plain_strings_and_integers_are_quoted() {
    #[derive(Clone, PartialEq, Eq, Hash)]
    struct Secret<T>(T);

    fn twice<A: Clone + Eq + std::hash::Hash>(arm: A) -> String {
        match Bandit::new([arm.clone(), arm]).err() {
            Some(multiarm::Error::DuplicateArm { arm }) => arm,
            other => panic!("{other:?}"),
        }
    }

    for text in [
        twice("7734"),
        twice(String::from("7734")),
        twice(Arc::<str>::from("7734")),
        twice(std::borrow::Cow::from("7734")),
    ] {
        assert_eq!(text, "\"7734\"");
    }
    assert_eq!(twice(u128::MAX), u128::MAX.to_string());
    assert_eq!(twice::<&i8>(&-5), "-5");
    for hidden in [
        twice(Secret("7734")),
        twice(Secret(7734)),
        twice(Arc::new(Secret(String::from("7734")))),
        twice(Some(7734)),
        twice('\u{1e36}'),
    ] {
        assert!(hidden.starts_with("of type ") && !hidden.contains("7734"));
    }
}

#[test]
fn an_arm_need_not_be_printable() {
    #[derive(Clone, PartialEq, Eq, Hash)]
    struct Route(u8, u8);

    let mut bandit = Bandit::new([Route(0, 1)]).unwrap();
    assert!(bandit.select() == Route(0, 1));
    assert!(
        bandit
            .update(Route(1, 0), true)
            .unwrap_err()
            .to_string()
            .contains("Route")
    );
}

#[test]
fn a_huge_name_gives_a_short_error() {
    let mut bandit = Bandit::new([String::new()]).unwrap();
    assert!(
        bandit
            .update("x\n".repeat(10_000), true)
            .unwrap_err()
            .to_string()
            .len()
            < 300
    );
}

#[test]
fn a_bandit_can_be_shared_between_threads() {
    let mut bandit = Bandit::new([String::from("a")]).unwrap();
    std::thread::scope(|scope| _ = scope.spawn(|| bandit.update("a", true).unwrap()));
    let plays = std::thread::scope(|scope| scope.spawn(|| bandit.report().arms[0].plays).join());
    assert_eq!(plays.unwrap(), 1);
}
