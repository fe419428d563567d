//! The few Kubernetes API calls that the modules need.

use std::path::Path;
use std::time::Duration;

use join_core::endpoint::distinct;
use join_core::health::{Answer, Check};
use join_core::pki::CaBundle;
use join_core::{Endpoint, Fault, Reason, Result, yaml};
use reqwest::Method;
use serde_json::{Value, json};

use crate::kubeconfig::KubeconfigFile;
use crate::{Client, Deadline, race, system};

const CONFLICT: u16 = 409;
const EXPIRED: u16 = 410;
const MAX_CONFLICTS: usize = 10;
const MAX_RESTARTS: usize = 3;
/// So many large Nodes or pods still fit into one answer.
const PAGE_SIZE: &str = "50";

#[derive(Clone)]
pub struct Api {
    pub client: Client,
    pub server: Endpoint,
    pub ca: CaBundle,
    pub deadline: Deadline,
}

impl Api {
    /// Finds a ready server for a kubeconfig: the API server whose manifest lies beside it, the
    /// one that it names, or one of `others`. The first works even while a VIP is dead.
    pub fn connect(path: &Path, others: &[Endpoint], deadline: Deadline) -> Result<Self> {
        let kubeconfig = KubeconfigFile::read(path)?;
        let client = kubeconfig.client()?;
        let own = path.parent().and_then(system::own_api_server);
        let servers =
            distinct(own.into_iter().chain([kubeconfig.config.server.clone()]).chain(others.iter().cloned()));
        let prober = client.clone();
        let trials = race::first_usable(servers, deadline, move |server, deadline| {
            prober.probe(server, Check::READY, deadline)
        })?;
        let server = match (trials.servers.as_slice(), trials.outcomes.first()) {
            ([only], Some(Some(Err(fault)))) => return Err(fault.clone().about(only)),
            _ => trials.winner()?.0.clone(),
        };
        Ok(Self { client, server, ca: kubeconfig.required_ca()?, deadline })
    }

    /// `None` if there is no such object.
    pub fn get(&self, path: &str) -> Result<Option<Value>> {
        self.call(Method::GET, path, None, |answer| {
            (!answer.is_not_found()).then(|| answer.success()).transpose()
        })
    }

    /// Every object of a collection, reduced by `keep`, a page at a time.
    pub fn list<T>(
        &self,
        collection: &str,
        query: &[(&str, &str)],
        keep: impl Fn(&Value) -> T,
    ) -> Result<Vec<T>> {
        let mut kept = Vec::new();
        self.read_pages(collection, query, PAGE_SIZE, &mut |is_first, objects| {
            if is_first {
                kept.clear();
            }
            kept.extend(objects.iter().map(&keep));
            true
        })?;
        Ok(kept)
    }

    /// Any one object of a collection.
    pub fn sample(&self, collection: &str, query: &[(&str, &str)]) -> Result<Option<Value>> {
        let mut found = None;
        self.read_pages(collection, query, "1", &mut |_, objects| {
            found = objects.first().cloned();
            found.is_none()
        })?;
        Ok(found)
    }

    /// `take` is told whether a page is the first, and says whether it wants another. If etcd has
    /// meanwhile dropped the revision that the pages come from, they begin again.
    fn read_pages(
        &self,
        collection: &str,
        query: &[(&str, &str)],
        size: &str,
        take: &mut dyn FnMut(bool, &[Value]) -> bool,
    ) -> Result<()> {
        let (mut cursor, mut restarts) = (String::new(), 0);
        loop {
            let parameters = url::form_urlencoded::Serializer::new(String::new())
                .extend_pairs(query)
                .extend_pairs([("limit", size), ("continue", &cursor)])
                .finish();
            let may_restart = !cursor.is_empty() && restarts < MAX_RESTARTS;
            let page = self.call(Method::GET, &format!("{collection}?{parameters}"), None, |answer| {
                (answer.status != EXPIRED || !may_restart).then(|| answer.success()).transpose()
            })?;
            let Some(page) = page else {
                (cursor, restarts) = (String::new(), restarts + 1);
                continue;
            };
            let wants_more = take(cursor.is_empty(), yaml::items(&page["items"]));
            match yaml::text(&page["metadata"]["continue"]).filter(|_| wants_more) {
                Some(next) => next.clone_into(&mut cursor),
                None => return Ok(()),
            }
        }
    }

    /// `None` if one of that name exists already.
    pub fn create(&self, collection: &str, object: &Value) -> Result<Option<Value>> {
        self.write(Method::POST, collection, object)
    }

    /// `None` if the object has changed since it was read.
    pub fn replace(&self, path: &str, object: &Value) -> Result<Option<Value>> {
        self.write(Method::PUT, path, object)
    }

    /// Changes an object, again if others have meanwhile. Returns whether there was anything to change.
    pub fn edit(&self, path: &str, edit: impl Fn(&mut Value)) -> Result<bool> {
        for _ in 0..MAX_CONFLICTS {
            let Some(old) = self.get(path)? else { return Ok(false) };
            let mut new = old.clone();
            edit(&mut new);
            if new == old || self.replace(path, &new)?.is_some() {
                return Ok(new != old);
            }
        }
        Err(Fault::new(Reason::ApiError, format!("{path} keeps changing")).with_hint("Run again."))
    }

    /// The same server, for calls that get less time.
    pub fn within(&self, limit: Duration) -> Self {
        Self { deadline: self.deadline.within(limit), ..self.clone() }
    }

    /// Deletes an object with no grace, since no kubelet is left to end it.
    pub fn purge(&self, path: &str, uid: &Value) -> Result<()> {
        self.delete_with(path, uid, Some(0))
    }

    /// Deletes that very object, and no successor under its name.
    pub fn delete(&self, path: &str, uid: &Value) -> Result<()> {
        self.delete_with(path, uid, None)
    }

    fn delete_with(&self, path: &str, uid: &Value, grace: Option<u32>) -> Result<()> {
        let options = json!({"kind": "DeleteOptions", "apiVersion": "v1", "preconditions": {"uid": uid}, "gracePeriodSeconds": grace});
        self.call(Method::DELETE, path, Some(&options), |answer| {
            let is_gone = answer.is_not_found() || answer.status == CONFLICT;
            if is_gone { Ok(()) } else { answer.success().map(drop) }
        })
    }

    fn write(&self, method: Method, path: &str, object: &Value) -> Result<Option<Value>> {
        self.call(method, path, Some(object), |answer| {
            (answer.status != CONFLICT).then(|| answer.success()).transpose()
        })
    }

    fn call<T>(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
        read: impl Fn(&Answer) -> Result<T>,
    ) -> Result<T> {
        let subject = format!("{method} {}{path}", self.server);
        let answer = self.client.send(&self.server, method, path, body, self.deadline);
        answer.and_then(|answer| read(&answer)).map_err(|fault| fault.about(subject))
    }
}
