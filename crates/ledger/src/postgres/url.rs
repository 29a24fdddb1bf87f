//! `KEELSON_LEDGER_URL`, which alone knows the password.
//!
//! No message quotes the URL or any part that could not be read: a password with a character that
//! should have been escaped may be anywhere in it.

use std::{collections::BTreeMap, env, fmt, net::IpAddr, time::Duration};

use keelson_model::Error;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use tokio_postgres::{Config, config::SslMode};

use super::tls::Tls;
use crate::membership::Address;

const VARIABLE: &str = "KEELSON_LEDGER_URL";
const DEFAULT_PORT: u16 = 5432;
/// How long a connection or an answer is waited for, where the URL does not say.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
/// After this long with no packet from the database's machine, a connection is given up.
const NETWORK_TIMEOUT: Duration = Duration::from_secs(10);

/// A PostgreSQL URL as libpq reads it, with one more parameter: `repository`.
#[derive(Clone)]
pub struct LedgerUrl {
    /// All but the hosts.
    config: Config,
    address: Address,
    pub(super) hosts: Vec<Host>,
    pub(super) shuffles_hosts: bool,
    /// Every host is tried for the first, and then for the next.
    pub(super) session_kinds: &'static [SessionKind],
    pub(super) tls: Tls,
    /// For the whole handshake with one address.
    pub(super) connect_timeout: Duration,
    pub(super) answer_timeout: Duration,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Host {
    /// A name, an address, or the folder of a socket.
    pub(super) name: String,
    /// From `hostaddr`. The name then serves only to check a certificate.
    pub(super) address: Option<IpAddr>,
    pub(super) port: u16,
}

#[derive(Clone, Copy)]
pub(super) enum SessionKind {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
}

/// By libpq's keywords. A parameter replaces what the URL says before it.
struct Settings(BTreeMap<String, String>);

impl LedgerUrl {
    /// An empty variable is an unset one.
    pub fn from_env() -> Result<Option<LedgerUrl>, Error> {
        let variable = |name: &str| env::var(name).ok().filter(|it| !it.is_empty());
        let url = env::var_os(VARIABLE).filter(|it| !it.is_empty());
        let url =
            url.map(|it| it.into_string().map_err(|_| invalid("is not UTF-8"))).transpose()?;
        url.map(|url| LedgerUrl::parse(&url, variable)).transpose()
    }

    /// `variable` gives libpq's environment variables, for what the URL leaves out.
    pub fn parse(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<LedgerUrl, Error> {
        let mut settings = Settings::parse(url.trim())?;
        let repository = settings.take("repository").map(checked_name).transpose()?;
        let mut setting =
            |name: &str| settings.take(name).or(variable(&format!("PG{}", name.to_uppercase())));
        let password = setting("password");
        let tls = Tls::new(setting, variable("HOME")).map_err(invalid)?;
        let hosts = settings.hosts()?;
        let database =
            settings.0.get("dbname").or(settings.0.get("user")).filter(|_| !hosts.is_empty());
        let database = database.ok_or_else(|| {
            invalid("must name a host and a database, as in postgresql://USER@HOST/DB")
        })?;
        let places: Vec<_> = hosts.iter().map(Host::to_string).collect();
        let address = Address {
            database: format!("postgresql://{}/{database}", places.join(",")),
            repository,
        };

        let seconds = settings.number("connect_timeout")?.map(Duration::from_secs);
        let session_kinds = settings.session_kinds()?;
        let shuffles_hosts = match settings.take("load_balance_hosts").as_deref() {
            None | Some("disable") => false,
            Some("random") => true,
            Some(_) => return Err(unsupported()),
        };
        let mut config = settings.into_config()?;
        if let Some(password) = password {
            config.password(password);
        }
        Ok(LedgerUrl {
            config,
            address,
            hosts,
            shuffles_hosts,
            session_kinds,
            tls,
            connect_timeout: match seconds {
                Some(Duration::ZERO) => Duration::MAX,
                given => given.unwrap_or(DEFAULT_TIMEOUT),
            },
            answer_timeout: seconds.unwrap_or_default().max(DEFAULT_TIMEOUT),
        })
    }

    /// Which ledger it names, with no user or password.
    pub fn address(&self) -> String {
        self.address.to_string()
    }

    pub(crate) fn named(&self) -> &Address {
        &self.address
    }

    pub(super) fn config_for(&self, host: &Host, address: Option<IpAddr>) -> Config {
        let mut config = self.config.clone();
        config.host(&host.name).port(host.port).ssl_mode(SslMode::Disable);
        if let Some(address) = address {
            config.hostaddr(address).ssl_mode(self.tls.mode());
        }
        config
    }
}

impl Host {
    pub(super) fn is_folder(&self) -> bool {
        self.name.starts_with('/')
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Host { name, port, .. } if self.is_folder() => {
                write!(f, "{}:{port}", name.replace('/', "%2F"))
            }
            Host { name, port, .. } if name.contains(':') => write!(f, "[{name}]:{port}"),
            Host { name, port, .. } => write!(f, "{}:{port}", name.to_lowercase()),
        }
    }
}

impl fmt::Debug for LedgerUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.address, f)
    }
}

impl Settings {
    fn parse(url: &str) -> Result<Settings, Error> {
        let rest = ["postgresql://", "postgres://"].iter().find_map(|it| url.strip_prefix(it));
        let rest = rest.ok_or_else(|| invalid("must start with postgresql://"))?;
        let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        if login.contains(['@', '/', '?']) {
            return Err(invalid(
                "has an `@`, `/` or `?` in a user, password or parameter: write %40, %2F or %3F",
            ));
        }
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (places, database) = rest.split_once('/').unwrap_or((rest, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = places.split(',').map(host_and_port).unzip();
        let (hosts, ports) = (hosts.join(","), ports.join(","));

        let mut pairs = vec![
            ("user", user),
            ("password", password),
            ("host", &hosts),
            ("port", &ports),
            ("dbname", database),
        ];
        for parameter in query.split('&').filter(|it| !it.is_empty()) {
            pairs.push(match parameter.split_once('=').ok_or_else(unsupported)? {
                ("ssl", "true") => ("sslmode", "require"),
                pair => pair,
            });
        }
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut settings: BTreeMap<_, _> =
            pairs.into_iter().map(|(a, b)| (decode(a), decode(b))).collect();
        settings.retain(|name, value| !value.is_empty() || name == "repository");
        Ok(Settings(settings))
    }

    fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    /// A negative one means what zero does.
    fn number(&mut self, name: &str) -> Result<Option<u64>, Error> {
        let number = self.take(name).map(|it| it.trim().parse::<i32>()).transpose();
        Ok(number.map_err(|_| unsupported())?.map(|it| it.try_into().unwrap_or(0)))
    }

    fn hosts(&mut self) -> Result<Vec<Host>, Error> {
        let [names, addresses, ports] = ["host", "hostaddr", "port"].map(|name| {
            let list = self.take(name);
            list.iter().flat_map(|it| it.split(',')).map(str::to_owned).collect::<Vec<_>>()
        });
        let count = names.len().max(addresses.len());
        let fits = |list: &[String]| list.is_empty() || list.len() == count;
        if !fits(&names) || !fits(&addresses) || !fits(&ports) && ports.len() != 1 {
            return Err(invalid("needs as many addresses as hosts, and one port or as many"));
        }
        let host = |at: usize| {
            let given = |list: &[String]| list.get(at).filter(|it| !it.is_empty()).cloned();
            let port = if ports.len() == 1 { ports.first().cloned() } else { given(&ports) };
            Some(Host {
                name: given(&names).or(given(&addresses))?,
                address: given(&addresses).map(|it| it.parse()).transpose().ok()?,
                port: port.map_or(Some(DEFAULT_PORT), |it| it.parse().ok())?,
            })
        };
        (0..count).map(|at| host(at).ok_or_else(unsupported)).collect()
    }

    fn session_kinds(&mut self) -> Result<&'static [SessionKind], Error> {
        Ok(match self.take("target_session_attrs").as_deref() {
            None | Some("any") => &[SessionKind::Any],
            Some("read-write") => &[SessionKind::ReadWrite],
            Some("read-only") => &[SessionKind::ReadOnly],
            Some("primary") => &[SessionKind::Primary],
            Some("standby") => &[SessionKind::Standby],
            Some("prefer-standby") => &[SessionKind::Standby, SessionKind::Any],
            Some(_) => return Err(unsupported()),
        })
    }

    /// The system's own timeouts would leave a dead connection standing for hours.
    fn into_config(mut self) -> Result<Config, Error> {
        // The library reads this one as seconds, and has another name for the next.
        let unacknowledged =
            self.number("tcp_user_timeout")?.map_or(NETWORK_TIMEOUT, Duration::from_millis);
        let probes = self.number("keepalives_count")?.filter(|&it| it > 0);
        let name = self.take("fallback_application_name").unwrap_or_else(|| "keelson".to_owned());
        let seconds = |duration: Duration| duration.as_secs().to_string();
        let defaults = [
            ("application_name", name),
            ("keepalives_idle", seconds(NETWORK_TIMEOUT)),
            ("keepalives_interval", seconds(NETWORK_TIMEOUT / 2)),
        ];
        for (name, value) in
            defaults.into_iter().chain(probes.map(|it| ("keepalives_retries", it.to_string())))
        {
            self.0.entry(name.to_owned()).or_insert(value);
        }
        let encode = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let query: Vec<_> =
            self.0.iter().map(|(a, b)| format!("{}={}", encode(a), encode(b))).collect();
        let mut config: Config =
            format!("postgresql://?{}", query.join("&")).parse().map_err(|_| unsupported())?;
        config.tcp_user_timeout(unacknowledged);
        Ok(config)
    }
}

/// An IPv6 address stands in brackets.
fn host_and_port(place: &str) -> (&str, &str) {
    match place.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((address, rest)) => (address, rest.strip_prefix(':').unwrap_or(rest)),
        None => place.split_once(':').unwrap_or((place, "")),
    }
}

fn unsupported() -> Error {
    invalid("has a bad port, or a parameter or value that Keelson does not support")
}

fn checked_name(name: String) -> Result<String, Error> {
    let is_plain = name.chars().all(|it| it.is_ascii_alphanumeric() || "-_./".contains(it));
    if !is_plain || !(1..=100).contains(&name.len()) {
        return Err(invalid("needs a `repository` of 1 to 100 letters, digits and `-_./`"));
    }
    Ok(name)
}

fn invalid(fault: impl fmt::Display) -> Error {
    Error::failed(format!("{VARIABLE} {fault}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> Result<LedgerUrl, Error> {
        LedgerUrl::parse(url, |_| None)
    }

    #[test]
    fn the_address_ignores_who_connects_and_how() {
        for url in [
            "postgres://ann:s3cret@DB.example/swarm?repository=acme%2Fdb",
            "postgresql://db.example:5432/swarm?sslmode=require&repository=acme/db&password=s3cret",
            " postgresql:///swarm?host=db.example&user=bo&repository=acme/db\r\n",
        ] {
            let address = "postgresql://db.example:5432/swarm?repository=acme/db";
            assert_eq!(format!("{:?}", parse(url).unwrap()), address);
        }
    }

    #[test]
    fn a_parameter_replaces_what_stands_before_it() {
        for (url, expected) in [
            ("a/db?port=7", "a:7/db"),
            ("a:7/db?host=b", "b:7/db"),
            ("a:7,[::1],c:9/db", "a:7,[::1]:5432,c:9/db"),
            ("/db?host=a,b&port=7", "a:7,b:7/db"),
            ("/db?hostaddr=10.0.0.1&port=7&dbname=other", "10.0.0.1:7/other"),
            ("ann@%2Frun%2Fpg", "%2Frun%2Fpg:5432/ann"),
        ] {
            let address = parse(&format!("postgresql://{url}")).unwrap().address();
            assert_eq!(address, format!("postgresql://{expected}"));
        }
        assert!(parse("postgresql://a,b/db?port=1,2,3").is_err());
    }

    #[test]
    fn timeouts_have_libpqs_units() {
        let url =
            parse("postgresql://a/db?connect_timeout=2&tcp_user_timeout=1500&keepalives_count=3");
        let LedgerUrl { connect_timeout, config, .. } = url.unwrap();
        assert_eq!(connect_timeout, Duration::from_secs(2));
        assert_eq!(config.get_tcp_user_timeout(), Some(&Duration::from_millis(1500)));
        assert_eq!(config.get_keepalives_retries(), Some(3));
        assert_eq!(
            parse("postgresql://a/db?connect_timeout=0").unwrap().connect_timeout,
            Duration::MAX
        );
    }

    #[test]
    fn no_complaint_quotes_a_password() {
        for url in [
            "mysql://ann:s3cret@db/swarm",
            "host=db password=s3cret",
            "postgres://ann:x@s3cret@db/swarm",
            "postgres://ann:1/s3cret@db/swarm",
            "postgres://ann:s3cret/swarm",
            "postgres://db/swarm?password=x@s3cret",
            "postgres://db/swarm?password=x&s3cret=y",
            "postgres://db/swarm?sslmode=s3cret",
            "postgres://ann:s3cret@/swarm",
        ] {
            let message = parse(url).unwrap_err().message;
            assert!(message.starts_with(VARIABLE) && !message.contains("s3cret"), "{message}");
        }
    }

    #[test]
    fn the_url_wins_over_the_environment() {
        let variable = |name: &str| match name {
            "PGPASSWORD" => Some("outer".to_owned()),
            "PGSSLMODE" => Some("require".to_owned()),
            _ => None,
        };
        let settings = |url| {
            let url = LedgerUrl::parse(url, variable).unwrap();
            let config = url.config_for(&url.hosts[0], Some([127, 0, 0, 1].into()));
            (config.get_password().unwrap().to_vec(), config.get_ssl_mode())
        };
        assert_eq!(settings("postgres://ann@db/swarm"), (b"outer".to_vec(), SslMode::Require));
        let own = settings("postgres://ann:a%40b@db/swarm?sslmode=disable");
        assert_eq!(own, (b"a@b".to_vec(), SslMode::Disable));
    }
}
