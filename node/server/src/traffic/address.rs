//! Where a request comes from.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use http::HeaderMap;
use node::Proxies;

/// The first address that is no proxy's, going back from `peer` through `X-Forwarded-For`.
/// Whatever stands before that one, its sender may have made up.
pub(super) fn client(peer: IpAddr, headers: &HeaderMap, proxies: &Proxies) -> IpAddr {
    let lines = headers.get_all("x-forwarded-for").into_iter().rev();
    let mut hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b',')).map(hop);
    let mut client = peer.to_canonical();
    while proxies.include(client)
        && let Some(Some(earlier)) = hops.next()
    {
        client = earlier.to_canonical();
    }
    client
}

fn hop(written: &[u8]) -> Option<IpAddr> {
    let written = str::from_utf8(written).ok()?.trim();
    written.parse().or_else(|_| written.parse().map(|it: SocketAddr| it.ip())).ok()
}

/// What stands for all the addresses of one subscriber, who with IPv6 has a whole /64.
pub(super) fn subscriber(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
    }
}

#[cfg(test)]
mod tests {
    use http::HeaderValue;

    use super::*;

    #[test]
    fn only_a_listed_proxy_is_believed_and_only_about_the_hop_before_it() {
        let proxies = Proxies::try_from(vec!["127.0.0.1".into(), "10.0.0.0/8".into()]).unwrap();
        for (peer, lines, expected) in [
            ("192.0.2.1", &["192.0.2.2"][..], "192.0.2.1"),
            ("127.0.0.1", &[], "127.0.0.1"),
            ("127.0.0.1", &["192.0.2.9, 192.0.2.2"], "192.0.2.2"),
            ("127.0.0.1", &["192.0.2.9", "192.0.2.2, 10.1.2.3"], "192.0.2.2"),
            ("127.0.0.1", &["é, 192.0.2.2"], "192.0.2.2"),
            ("127.0.0.1", &["192.0.2.9, unknown"], "127.0.0.1"),
            ("127.0.0.1", &["[2001:db8::1]:443"], "2001:db8::1"),
            ("::ffff:127.0.0.1", &["::ffff:192.0.2.2"], "192.0.2.2"),
        ] {
            let mut headers = HeaderMap::new();
            for line in lines {
                headers
                    .append("x-forwarded-for", HeaderValue::from_bytes(line.as_bytes()).unwrap());
            }
            let found = client(peer.parse().unwrap(), &headers, &proxies);
            assert_eq!(found.to_string(), expected, "{peer} {lines:?}");
        }
    }
}
