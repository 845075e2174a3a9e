//! The rules as pure functions. Nothing here connects anywhere.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use proptest::prelude::*;

use super::addresses::is_public;
use super::rules::{Destination, Host, HostRule, HostRules, Refusal};

fn rules(allow: &[&str], deny: &[&str]) -> HostRules {
    let parse = |list: &[&str]| HostRule::parse_all(&list.iter().map(|it| it.to_string()).collect::<Vec<_>>()).unwrap();
    HostRules { allow: parse(allow), deny: parse(deny) }
}

fn to(host: &str, port: u16) -> Destination {
    Destination { host: Host::parse(host).unwrap(), port }
}

#[test]
fn a_rule_covers_whole_names_and_its_own_port() {
    let rules = rules(&["Example.org", "*.files.test:443", "[2001:db8::1]:80", "::1"], &["bad.files.test"]);
    for (host, port) in [("example.ORG.", 22), ("a.b.files.test", 443), ("[2001:db8:0::1]", 80), ("[::1]", 1)] {
        assert_eq!(rules.judge(&to(host, port)), Ok(()), "{host}");
    }
    let others = ["www.example.org", "example.org.evil.test", "files.test", "evilfiles.test", "[2001:db8::1]"];
    others.iter().for_each(|host| assert_eq!(rules.judge(&to(host, 443)), Err(Refusal::NotAllowed), "{host}"));
    assert_eq!(rules.judge(&to("a.files.test", 80)), Err(Refusal::NotAllowed));
    assert_eq!(rules.judge(&to("bad.files.test", 443)), Err(Refusal::Denied));
}

#[test]
fn what_is_no_host_is_refused() {
    for text in
        ["", "*", "https://a.test", "a.test/x", "a..test", "a.test:0", "a.test:x", "*.10.0.0.1", "a*.test", "é.test"]
    {
        assert!(HostRule::parse_all(&[text.to_owned()]).is_err(), "{text}");
    }
}

#[test]
fn an_allowed_name_leads_to_a_private_address_only_if_a_rule_spells_it() {
    let rules = rules(&["a.test", "10.0.0.5:443"], &["203.0.113.9"]);
    let verdict = |address: &str| rules.judge_address(address.parse::<SocketAddr>().unwrap());
    assert_eq!([verdict("203.0.113.8:443"), verdict("10.0.0.5:443"), verdict("[::ffff:10.0.0.5]:443")], [Ok(()); 3]);
    assert_eq!(verdict("203.0.113.9:443"), Err(Refusal::Denied));
    let near = [
        "10.0.0.5:22",
        "127.0.0.2:1",
        "0.0.0.0:1",
        "169.254.1.1:1",
        "172.31.0.1:1",
        "192.168.0.1:1",
        "100.100.0.1:1",
        "255.255.255.255:1",
        "[::1]:1",
        "[::]:1",
        "[fe80::1]:1",
        "[fd00::1]:1",
        "[ff02::1]:1",
        "[::127.0.0.1]:1",
    ];
    near.iter().for_each(|address| assert!(matches!(verdict(address), Err(Refusal::NotPublic(_))), "{address}"));
}

proptest! {
    #![proptest_config(crate::testing::seeded(512))]

    #[test]
    fn no_ipv6_spelling_of_an_address_changes_its_verdict(octets: [u8; 4]) {
        let address = Ipv4Addr::from(octets);
        let [a, b, c, d] = octets;
        for spelling in [format!("::ffff:{address}"), format!("64:ff9b::{address}"), format!("2002:{a:02x}{b:02x}:{c:02x}{d:02x}::1")] {
            prop_assert_eq!(is_public(spelling.parse().unwrap()), is_public(IpAddr::V4(address)));
        }
    }

    #[test]
    fn what_is_reported_as_blocked_is_a_rule_that_allows_it(host in "[a-z]{1,5}(\\.[a-z0-9]{1,5}){0,2}|10\\.0\\.0\\.[1-9]|::[1-9]", port in 1..500u16) {
        let destination = to(&host, port);
        prop_assert_eq!(rules(&[&destination.to_string()], &[]).judge(&destination), Ok(()));
    }
}
