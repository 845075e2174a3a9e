//! Which addresses belong to the internet at large.

use std::net::{IpAddr, Ipv4Addr};

/// False for this machine, its local networks, and the addresses at which clouds serve a machine's credentials.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => match address.segments() {
            // NAT64 and 6to4 carry an IPv4 address.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_public_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)))
            }
            // So does Teredo, in disguise.
            [0x2001, 0, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_set_apart =
        matches!(address.octets(), [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [168, 63, 129, 16]);
    !(is_set_apart || address.is_loopback() || address.is_private() || address.is_link_local())
}
