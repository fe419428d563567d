//! Dials many ports at once, and tells a firewall from a port on which nothing listens yet.

use std::ffi::c_int;
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use join_core::Endpoint;
use join_core::ports::Answer;
use rustix::io::Errno;
use rustix::net::sockopt::{self, Timeout};
use rustix::net::{self, AddressFamily, RecvFlags, SocketType};

use crate::Deadline;

/// Well below the usual limit of 1024 open files.
const AT_ONCE: usize = 256;
/// A dial reports its own silence at the deadline, and needs a moment to do so.
const REPORTING_TIME: Duration = Duration::from_secs(1);

/// The answers, in the order of the targets. A thread that hangs in the resolver ends with the process.
pub fn dial_all(targets: Vec<Endpoint>, deadline: Deadline) -> Vec<Answer> {
    let mut answers = vec![Answer::Unknown("no time was left".to_owned()); targets.len()];
    // Silence means little for a dial that started late.
    let last_start = deadline.within(deadline.remaining() / 2);
    let end = Deadline::after(deadline.remaining() + REPORTING_TIME);
    let (targets, next) = (Arc::new(targets), Arc::new(AtomicUsize::new(0)));
    let (sender, receiver) = mpsc::channel();
    for _ in 0..targets.len().min(AT_ONCE) {
        let (targets, next, sender) = (targets.clone(), next.clone(), sender.clone());
        thread::spawn(move || {
            while !last_start.has_passed() {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(target) = targets.get(index) else { break };
                let answer =
                    dial(target, deadline).unwrap_or_else(|error| Answer::Unknown(error.to_string()));
                let _ = sender.send((index, answer));
            }
        });
    }
    drop(sender);
    while let Ok((index, answer)) = receiver.recv_timeout(end.remaining()) {
        answers[index] = answer;
    }
    answers
}

/// A name is open if any of its addresses is.
fn dial(target: &Endpoint, deadline: Deadline) -> io::Result<Answer> {
    let addresses: Vec<_> = (target.host.to_string(), target.port).to_socket_addrs()?.collect();
    let mut outcome = Err(io::Error::other("the name has no address"));
    for (tried, address) in addresses.iter().enumerate() {
        match connect(address, deadline.remaining() / (addresses.len() - tried) as u32) {
            Ok(Answer::Open) => return Ok(Answer::Open),
            Err(_) if outcome.is_ok() => {}
            other => outcome = other,
        }
    }
    outcome
}

fn connect(address: &SocketAddr, patience: Duration) -> io::Result<Answer> {
    let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let socket = net::socket(family, SocketType::STREAM, None)?;
    if address.is_ipv6() {
        keep_icmpv6_errors(&socket)?;
    }
    sockopt::set_socket_timeout(&socket, Timeout::Send, Some(patience))?;
    let Err(error) = net::connect(&socket, address) else { return Ok(Answer::Open) };
    // A reset and ICMP's "port unreachable" give the same error. Only ICMP leaves a message in this queue.
    if net::recv(&socket, &mut [0; 1], RecvFlags::ERRQUEUE | RecvFlags::DONTWAIT).is_ok() {
        return Ok(Answer::Rejected);
    }
    match error {
        Errno::CONNREFUSED => Ok(Answer::Open),
        Errno::INPROGRESS | Errno::TIMEDOUT => Ok(Answer::Dropped),
        Errno::HOSTUNREACH | Errno::ACCESS => Ok(Answer::Rejected),
        _ => Err(error.into()),
    }
}

/// IPv4 keeps them unasked.
#[expect(unsafe_code, reason = "rustix lacks this socket option")]
fn keep_icmpv6_errors(socket: &OwnedFd) -> io::Result<()> {
    const IPPROTO_IPV6: c_int = 41;
    const IPV6_RECVERR: c_int = 25;
    unsafe extern "C" {
        fn setsockopt(socket: c_int, level: c_int, name: c_int, value: *const c_int, length: u32) -> c_int;
    }
    // SAFETY: the socket is open, and the value is an integer of the stated length.
    match unsafe { setsockopt(socket.as_raw_fd(), IPPROTO_IPV6, IPV6_RECVERR, &1, c_int::BITS / 8) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
