//! Names the stage at which a request failed. reqwest's own message does not.

use std::error::Error;
use std::io::{self, ErrorKind};

use join_core::{Fault, Reason};
use rustls::AlertDescription as Alert;

use crate::client::stage::Stage;

pub fn classify(error: &(dyn Error + 'static), stage: Stage) -> Fault {
    let mut innermost = error;
    let mut next = Some(error);
    while let Some(cause) = next {
        if let Some(fault) = recognise(cause, stage) {
            return fault;
        }
        innermost = cause;
        // An io::Error's `source` skips the error that it wraps.
        next = match cause.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
            Some(wrapped) => Some(wrapped),
            None => cause.source(),
        };
    }
    Fault::new(
        Reason::Closed,
        format!("the connection was accepted and ended without an HTTP answer ({innermost})"),
    )
}

fn recognise(cause: &(dyn Error + 'static), stage: Stage) -> Option<Fault> {
    if cause.downcast_ref::<reqwest::Error>().is_some_and(reqwest::Error::is_timeout) {
        return Some(stage.out_of_time());
    }
    if let Some(error) = cause.downcast_ref::<rustls::Error>() {
        return Some(tls_fault(error));
    }
    let error = cause.downcast_ref::<io::Error>()?;
    match error.kind() {
        ErrorKind::ConnectionRefused => Some(Fault::new(Reason::Refused, "connection refused")),
        ErrorKind::NetworkUnreachable | ErrorKind::AddrNotAvailable | ErrorKind::PermissionDenied => {
            Some(Fault::new(Reason::Refused, format!("this host cannot connect there: {error}")))
        }
        // This is how silence looks on the local network, once ARP has given up.
        ErrorKind::HostUnreachable => Some(Fault::new(Reason::Timeout, "no host answers at that address")),
        ErrorKind::TimedOut => Some(stage.out_of_time()),
        _ => None,
    }
}

fn tls_fault(error: &rustls::Error) -> Fault {
    match error {
        rustls::Error::AlertReceived(
            Alert::CertificateRequired
            | Alert::BadCertificate
            | Alert::CertificateExpired
            | Alert::CertificateUnknown
            | Alert::UnknownCA
            | Alert::AccessDenied,
        ) => Fault::new(Reason::Unauthorized, format!("it wants a valid client certificate ({error})")),
        rustls::Error::AlertReceived(_) => {
            Fault::new(Reason::Closed, format!("it ended the TLS handshake ({error})"))
        }
        rustls::Error::InvalidCertificate(_) => Fault::new(Reason::WrongCa, error.to_string()),
        _ => Fault::new(Reason::NotTls, format!("it does not speak TLS ({error})")),
    }
}
