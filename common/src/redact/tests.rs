use proptest::prelude::*;

use crate::saved::Masks;

#[test]
fn masks_variables_and_flags_in_a_command() {
    let harmless = "curl --user-agent a b && mkdir -p a; id -u me";
    assert_eq!(super::shell(harmless), harmless);
    let line = "API_TOKEN=abc make --password  xyz N=1 https://e.com/?token=t&a=b";
    assert_eq!(
        super::shell(line),
        "API_TOKEN=*** make --password  *** N=1 https://e.com/?token=***&a=b"
    );
}

#[test]
fn masks_credentials_and_keeps_the_rest() {
    for (text, expected) in [
        (
            "requested: secrets=1,example.com/token=2 key=a",
            "requested: secrets=1,example.com/token=2 key=a",
        ),
        ("jdbc:x://db;password=a;user=me", "jdbc:x://db;password=***;user=me"),
        (
            "me:pw@example.com:1 https://me:pw@e.com/a@sha256:ab",
            "***@example.com:1 https://***@e.com/a@sha256:ab",
        ),
        ("pull https://me:p@ss@example.com/v2 failed", "pull https://***@example.com/v2 failed"),
        (
            "Get \"https://e.com/b?X-Sig=abc&n=1&token=x\": EOF",
            "Get \"https://e.com/b?X-Sig=***&n=1&token=***\": EOF",
        ),
        (
            "oci://example.com/app@sha256:ab me@example.com",
            "oci://example.com/app@sha256:ab me@example.com",
        ),
    ] {
        assert_eq!(super::text(text), expected);
    }
}

/// Ways in which a secret stands in a word or two, at the `#`.
const FORMS: [&str; 34] = [
    "https://a/x?next=https://me:#@b/y",
    "endpoint=https://a/x,password=#",
    "mount --password #",
    "with Bearer #",
    "redfish://me:12?#@192.0.2.1",
    "https://me:a/b?#@example.com",
    "https://example.com/?token=a;#",
    "-o username=me,password=#,vers=3",
    "--token=#",
    "Server=db;Password=#",
    "https://example.com/?pwd=#",
    "jdbc:sqlserver://db;user=me;password=#",
    "https://example.com/?a=1\\u0026token=#",
    "https://me:#@example.com/a",
    "redfish://me:a?#@192.0.2.1",
    "url=\"https://#@example.com\",",
    "https://example.com/?a=1&access_token=#&b=2",
    "me:#@tcp(db:3306)/shop",
    "me:#@one,https://two",
    "API_KEY=#",
    "PASSWORD='a # b'",
    "--token #",
    "Bearer #",
    "Authorization: Basic #",
    "Authorization: token #",
    "X-Api-Key: #",
    "--api-key #",
    "DB_PASS=#",
    "username=me,password=#",
    "curl -s -u me:# https://example.com",
    "/usr/bin/curl --user=me:#",
    "$(curl -ume:#)",
    "docker login -u me -p #",
    "mysql -p#",
];

proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_secret_is_masked_wherever_it_stands(
            before in "([a-j.]{1,8} ){0,3}",
            form in 0..FORMS.len(),
            secret in "Z[A-Za-z0-9%._~+-]{7,20}",
            after in "( [a-j.]{1,8}){0,3}",
        ) {
            let line = format!("{before}{}{after}", FORMS[form].replace('#', &secret));
            let masked = super::shell(&line);
            prop_assert!(!masked.contains(&secret), "{masked}");
            prop_assert!(masked.starts_with(&before) && masked.ends_with(&after), "{masked}");
            prop_assert!(form > 18 || !super::text(&line).contains(&secret));
        }

        /// A replay prints what a saved file holds, and has to print the same as the first run.
        #[test]
        fn masking_for_a_file_changes_nothing_that_is_shown(
            line in "(https://|me|:|@|/|\\?|&|token|=|--| |\"|é|@sha256:|Bearer |,|;|#| curl -u){0,14}",
        ) {
            let mut masks = Masks::default();
            prop_assert_eq!(super::text(&masks.in_text(&line)), super::text(&line));
            prop_assert!(super::may_hold_secret(&line) || super::text(&line) == line);
prop_assert_eq!(super::shell(&masks.in_script(&line)), super::shell(&line));
        }
    }
