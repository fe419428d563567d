//! One thing that a check has found.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Fault, Note};

/// Gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
    Info,
}

/// The checks along the path of a join, in the order in which a join meets them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Input,
    Connection,
    Port,
    Ca,
    Certificate,
    Readiness,
    ClusterInfo,
    Token,
    SecondHop,
    ControlPlaneEndpoint,
    CertificateKey,
    NodeName,
    Clock,
    Proxy,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Finding {
    /// The check that it comes from.
    pub check: Topic,
    /// `error` if the join would fail, `warning` if it might, and `info`, with the reason `not_checked`, for a check
    /// that was not made.
    pub severity: Severity,
    #[serde(flatten)]
    #[schemars(with = "Note")]
    pub fault: Fault,
}

impl fmt::Display for Severity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Input => "the input",
            Self::Connection => "the connection",
            Self::Port => "the port",
            Self::Ca => "the CA",
            Self::Certificate => "the server's certificate",
            Self::Readiness => "readiness",
            Self::ClusterInfo => "anonymous access to cluster-info",
            Self::Token => "the token",
            Self::SecondHop => "the server named in cluster-info",
            Self::ControlPlaneEndpoint => "the cluster's controlPlaneEndpoint",
            Self::CertificateKey => "the certificate key",
            Self::NodeName => "the Node name",
            Self::Clock => "the clock",
            Self::Proxy => "the proxy variables",
        })
    }
}
