//! Lets a controller or a music program change a running scene, through Open Sound Control over UDP.
//!
//! The address `/rule/cohesion`, or `/rule.cohesion`, sets the key `rule.cohesion` to the message's numbers. Only live
//! numeric keys can be set, so a message can never name a file.

use std::collections::{BTreeMap, HashSet};
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};

use rosc::{OscMessage, OscPacket, OscType};

use crate::keys::{KeyKind, current_name};
use crate::{Error, Result, Scene, Simulation, Value};

/// Longer packets are cut short, and so refused. That also bounds how deeply bundles can nest.
const MAX_PACKET_BYTES: usize = 8192;
/// A flood of packets cannot keep a step waiting for longer than it takes to read this many.
const MAX_PACKETS_PER_STEP: usize = 4096;
/// After this many different complaints, there are no more.
const MAX_COMPLAINTS: usize = 100;

/// A socket that receives changes.
#[derive(Debug)]
pub struct OscListener {
    socket: UdpSocket,
    address: SocketAddr,
    /// The addresses that have had an error. A fader that is out of range would otherwise give hundreds.
    refused: HashSet<String>,
}

impl OscListener {
    /// Listens on a port of the loopback address, such as `9000`, or on an address and a port, such as `0.0.0.0:9000`.
    pub fn bind(place: &str) -> Result<Self> {
        let on_loopback = place.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
        let wanted: SocketAddr = on_loopback.or_else(|_| place.parse()).map_err(|_| {
            Error::input(place, "OSC needs a port such as 9000, or an address and a port such as 0.0.0.0:9000")
        })?;
        let listen = || {
            let socket = UdpSocket::bind(wanted)?;
            socket.set_nonblocking(true)?;
            Ok(Self { address: socket.local_addr()?, socket, refused: HashSet::new() })
        };
        listen().map_err(|error: std::io::Error| Error::input(wanted, format!("cannot listen here for OSC: {error}")))
    }

    /// Where it listens. If the port was given as 0, this has the one that the system chose.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Makes a [cue](Simulation::add_cue) of the messages that have arrived, without waiting for any. It returns an
    /// error for each address that is refused for the first time.
    pub fn apply(&mut self, simulation: &mut Simulation) -> Vec<Error> {
        let mut refusals = Vec::new();
        let mut latest = BTreeMap::new();
        let mut packet = [0; MAX_PACKET_BYTES];
        for _ in 0..MAX_PACKETS_PER_STEP {
            let Ok(length) = self.socket.recv(&mut packet) else { break };
            match rosc::decoder::decode_udp(&packet[..length]) {
                Ok((_, packet)) => collect(packet, &mut latest),
                Err(_) => refusals.push((String::new(), "a packet is not valid OSC".to_owned())),
            }
        }
        let mut changes = Vec::new();
        for (address, arguments) in latest {
            let key = current_name(&address.trim_start_matches('/').replace('/', "."));
            match value_for(simulation.current(), &key, &arguments) {
                Ok(value) => changes.push((address, key, value)),
                Err(cause) => refusals.push((address, cause)),
            }
        }
        // Some values are only valid together. If they are not, the valid ones still count.
        let together = changes.iter().map(|(_, key, value)| (key.as_str(), value.clone()));
        if !changes.is_empty() && simulation.add_cue(together).is_err() {
            for (address, key, value) in changes {
                let outcome = simulation.add_cue([(key.as_str(), value)]);
                refusals.extend(outcome.err().map(|error| (address, error.to_string())));
            }
        }
        refusals.retain(|(address, _)| self.refused.len() < MAX_COMPLAINTS && self.refused.insert(address.clone()));
        let error =
            |(address, cause): (String, _)| Error::input(format!("OSC {}", address.escape_debug()).trim(), cause);
        refusals.into_iter().map(error).collect()
    }
}

/// Keeps the latest arguments for each address.
fn collect(packet: OscPacket, latest: &mut BTreeMap<String, Vec<OscType>>) {
    match packet {
        OscPacket::Message(OscMessage { addr, args }) => drop(latest.insert(addr, args)),
        OscPacket::Bundle(bundle) => bundle.content.into_iter().for_each(|packet| collect(packet, latest)),
    }
}

fn value_for(scene: &Scene, key: &str, arguments: &[OscType]) -> Result<Value, String> {
    let info = scene.keys().iter().find(|info| info.key == key).ok_or("this scene has no such key")?;
    let number = |argument: &OscType| match *argument {
        OscType::Float(float) => Value::from(float).as_number(),
        OscType::Double(double) => Some(double),
        OscType::Int(whole) => Some(whole.into()),
        OscType::Long(whole) => Some(whole as f64),
        _ => None,
    };
    let numbers: Option<Vec<_>> = arguments.iter().map(number).collect();
    match (&info.kind, numbers.as_deref()) {
        (KeyKind::Number(_) | KeyKind::Range(_), Some(&[number])) => Ok(number.into()),
        (KeyKind::Whole(_), Some(&[number])) => Ok(number.round().into()),
        (KeyKind::Point(_) | KeyKind::Range(_) | KeyKind::Numbers(_) | KeyKind::Wholes(_), Some(numbers)) => {
            Ok(numbers.to_vec().into())
        }
        (KeyKind::Matrix(_), Some(numbers @ [_, ..])) => {
            Ok(numbers.chunks(numbers.len().isqrt()).map(<[f64]>::to_vec).collect::<Vec<_>>().into())
        }
        (KeyKind::Number(_) | KeyKind::Whole(_), _) => Err(format!("`{key}` takes one number")),
        _ => Err("OSC can only set numeric keys, to numbers".to_owned()),
    }
}
