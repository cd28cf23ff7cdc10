//! A `SPEC` that names a server to dial.

use std::net::IpAddr;

use protocol::text;

use crate::mask;

/// A secret this long cannot be guessed from a hash.
const UNGUESSABLE: usize = 16;

/// What a server speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Service {
    /// `ws://` or `wss://`
    Rosbridge,
    /// `mqtt://` or `mqtts://`
    Mqtt,
}

const SCHEMES: [(&str, Service, bool, u16); 4] = [
    ("ws", Service::Rosbridge, false, 9090),
    ("wss", Service::Rosbridge, true, 9090),
    ("mqtt", Service::Mqtt, false, 1883),
    ("mqtts", Service::Mqtt, true, 8883),
];

/// `SCHEME://HOST[:PORT][/PATH][#FRAGMENT]`
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Server {
    /// What it speaks.
    pub service: Service,
    /// It is reached over TLS.
    pub is_secure: bool,
    /// A name in lower case, or an address with no brackets.
    pub host: String,
    /// The one given, or the service's usual one.
    pub port: u16,
    /// Empty, or from its `/`.
    pub path: String,
    /// What follows the `#`.
    pub fragment: Option<String>,
    scheme: &'static str,
}

impl Server {
    /// None if `spec` has none of our schemes. A mistake never repeats what may be a password.
    pub fn in_spec(spec: &str) -> Option<Result<Self, String>> {
        let (written, rest) = spec.trim().split_once("://")?;
        let (scheme, service, is_secure, usual_port) =
            SCHEMES.into_iter().find(|(scheme, ..)| scheme.eq_ignore_ascii_case(written))?;
        // A password may itself hold a `#` or a `/`.
        let has_login = match service {
            Service::Mqtt => rest.contains('@'),
            Service::Rosbridge => rest.split('#').next().is_some_and(|url| url.contains('@')),
        };
        if has_login {
            return Some(Err(
                "a SPEC must hold no login, since other programs can read it; for MQTT, \
                use --mqtt-user and --mqtt-password-env"
                    .to_owned(),
            ));
        }
        let (url, fragment) =
            rest.split_once('#').map_or((rest, None), |(url, fragment)| (url, Some(fragment)));
        let (authority, path) = url.split_at(url.find('/').unwrap_or(url.len()));
        let path = if path == "/" { "" } else { path }.to_owned();
        let is_bare = path.is_empty() && fragment.is_none();
        let parsed =
            host_and_port(authority, usual_port).filter(|_| is_bare || service != Service::Mqtt);
        let fragment = fragment.map(String::from);
        Some(match parsed {
            Some((host, port)) => {
                Ok(Self { service, is_secure, host, port, path, fragment, scheme })
            }
            None => Err(format!(
                "\"{}\" is not a server's address; write {scheme}://HOST or {scheme}://HOST:{usual_port}",
                text::line(&mask::secrets(spec), 200)
            )),
        })
    }

    /// The address to dial, in one spelling and without the fragment. Its path may hold a secret.
    pub fn url(&self) -> String {
        let Self { scheme, host, port, path, .. } = self;
        match host.contains(':') {
            true => format!("{scheme}://[{host}]:{port}{path}"),
            false => format!("{scheme}://{host}:{port}{path}"),
        }
    }

    /// The whole `SPEC` in one spelling, with any secret masked: for showing, and for comparing.
    pub fn address(&self) -> String {
        // With two slashes it reads as part of a URL, and not as a file's path.
        let mut path = mask::secrets(&format!("/{}", self.path)).split_off(1);
        // Behind a gateway, a token may be all that tells two robots apart.
        if self.path.len() >= path.replace(mask::MASK, "").len() + UNGUESSABLE {
            path = format!("{path}~{}", &text::sha256_hex(self.path.as_bytes())[..8]);
        }
        let url = Self { path, ..self.clone() }.url();
        self.fragment.iter().fold(url, |url, fragment| format!("{url}#{fragment}"))
    }

    /// Whether it is on this machine, or tunnelled to look so.
    pub fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }
}

fn host_and_port(authority: &str, usual_port: u16) -> Option<(String, u16)> {
    let (host, rest) = match authority.strip_prefix('[') {
        Some(bracketed) => {
            bracketed.split_once(']').filter(|(ip, _)| ip.parse::<IpAddr>().is_ok())?
        }
        None => authority.split_at(authority.find(':').unwrap_or(authority.len())),
    };
    let port = if rest.is_empty() { usual_port } else { rest.strip_prefix(':')?.parse().ok()? };
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._:".contains(&byte);
    (!host.is_empty() && port != 0 && host.bytes().all(is_plain))
        .then(|| (host.to_ascii_lowercase(), port))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(spec: &str) -> Result<Server, String> {
        Server::in_spec(spec).unwrap()
    }

    #[test]
    fn each_way_to_write_a_server_gives_one_address() {
        for (spec, address, is_loopback) in [
            ("MQTT://Home.local/", "mqtt://home.local:1883", false),
            ("mqtts://[::1]", "mqtts://[::1]:8883", true),
            ("ws://127.0.0.1#tb3-jazzy", "ws://127.0.0.1:9090#tb3-jazzy", true),
            ("wss://robot:443/ros#/a@b/c.json", "wss://robot:443/ros#/a@b/c.json", false),
        ] {
            let server = parse(spec).unwrap();
            assert_eq!((server.address().as_str(), server.is_loopback()), (address, is_loopback));
        }
        assert_eq!(Server::in_spec("/dev/ttyUSB0"), None);
    }

    #[test]
    fn an_address_hides_its_token_and_still_tells_robots_apart() {
        let server = parse("ws://robot/?token=hunter2#tb3").unwrap();
        assert_eq!(server.address(), "ws://robot:9090/?token=***#tb3");
        assert_eq!(server.url(), "ws://robot:9090/?token=hunter2");
        let [one, other] = ["Zq81xT0pLmN4vB7cW2", "k3j9x0qz7vw2m8hd5fyb"]
            .map(|token| parse(&format!("ws://gateway/{token}")).unwrap().address());
        assert!(one != other && one.starts_with("ws://gateway:9090/***~"), "{one}");
    }

    #[test]
    fn a_mistake_names_the_fix_and_no_password() {
        for (spec, fix) in [
            ("mqtt://agent:hunter2@home", "--mqtt-password-env"),
            ("mqtt://agent:hunter2#/@home", "--mqtt-password-env"),
            ("ws://robot?token=hunter2", "ws://HOST"),
            ("mqtt://home:eighty", "mqtt://HOST:1883"),
            ("mqtt://home/topic", "mqtt://HOST"),
            ("ws://#turtlesim", "ws://HOST:9090"),
            ("ws://::1", "ws://HOST"),
        ] {
            let mistake = parse(spec).unwrap_err();
            assert!(mistake.contains(fix) && !mistake.contains("hunter2"), "{mistake}");
        }
    }
}
