//! TLS for `wss://` and `mqtts://`, from the system's own library. The server is always checked.

use std::path::Path;

use anyhow::{Context, ensure};
use native_tls::{Certificate, TlsConnector};
use protocol::text;
use support::text_file;

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";

/// Trusts the certificates in `ca_file`, or with none those that the system does.
pub fn connector(ca_file: Option<&str>) -> anyhow::Result<TlsConnector> {
    let mut builder = TlsConnector::builder();
    if let Some(file) = ca_file {
        let certificates = certificates(Path::new(file))
            .with_context(|| format!("cannot use --ca-file {}", text::line(file, 300)))?;
        builder.disable_built_in_roots(true);
        for certificate in certificates {
            builder.add_root_certificate(certificate);
        }
    }
    builder.build().context("cannot set up TLS")
}

fn certificates(file: &Path) -> anyhow::Result<Vec<Certificate>> {
    let pem = text_file::read(file)?;
    ensure!(pem.contains(BEGIN), "it holds no certificate; give a PEM file, which has {BEGIN}");
    let parse = |block| Certificate::from_pem(format!("{BEGIN}{block}").as_bytes());
    pem.split(BEGIN)
        .skip(1)
        .map(parse)
        .collect::<Result<_, _>>()
        .context("a certificate is damaged")
}
