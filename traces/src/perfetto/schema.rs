//! The fields of Perfetto's `perfetto_trace.proto` that an export uses, and a writer of them.

use prost::Message;

#[derive(Message)]
struct Trace {
    #[prost(message, optional, tag = "1")]
    packet: Option<Packet>,
}

#[derive(Message)]
struct Packet {
    #[prost(uint64, optional, tag = "8")]
    timestamp: Option<u64>,
    #[prost(uint32, tag = "10")]
    sequence: u32,
    #[prost(message, optional, tag = "11")]
    event: Option<Event>,
    #[prost(message, optional, tag = "60")]
    track: Option<Descriptor>,
}

#[derive(Message)]
struct Descriptor {
    #[prost(uint64, tag = "1")]
    uuid: u64,
    #[prost(string, tag = "2")]
    name: String,
    #[prost(uint64, optional, tag = "5")]
    parent: Option<u64>,
    #[prost(int32, tag = "11")]
    child_ordering: i32,
    #[prost(int32, tag = "12")]
    rank: i32,
}

#[derive(Message)]
struct Event {
    #[prost(message, repeated, tag = "4")]
    annotations: Vec<Annotation>,
    #[prost(int32, tag = "9")]
    kind: i32,
    #[prost(uint64, tag = "11")]
    track: u64,
    #[prost(string, tag = "22")]
    category: String,
    #[prost(string, tag = "23")]
    name: String,
}

#[derive(Message)]
struct Annotation {
    #[prost(string, tag = "6")]
    value: String,
    #[prost(string, tag = "10")]
    name: String,
}

const BY_RANK: i32 = 3;
const SLICE_BEGIN: i32 = 1;
const SLICE_END: i32 = 2;

#[derive(Clone, Copy)]
pub struct Track(u64);

/// What a slice says of itself.
pub struct Label<'a> {
    pub category: &'a str,
    pub name: &'a str,
    pub details: &'a [(&'a str, &'a str)],
}

/// A file is a list of packets, so they are added one at a time.
#[derive(Default)]
pub struct Writer {
    pub bytes: Vec<u8>,
    tracks: u64,
}

impl Writer {
    fn add(&mut self, packet: Packet) {
        let packet = Some(Packet {
            sequence: 1,
            ..packet
        });
        Trace { packet }
            .encode(&mut self.bytes)
            .expect("a vector grows");
    }

    /// A new row, which comes after the parent's others of lower rank.
    pub fn track(&mut self, parent: Option<Track>, rank: u32, name: String) -> Track {
        self.tracks += 1;
        let track = Some(Descriptor {
            uuid: self.tracks,
            name,
            parent: parent.map(|it| it.0),
            child_ordering: BY_RANK,
            rank: rank as i32,
        });
        self.add(Packet {
            track,
            ..Packet::default()
        });
        Track(self.tracks)
    }

    fn event(&mut self, track: Track, time: u64, event: Event) {
        self.add(Packet {
            timestamp: Some(time),
            event: Some(Event {
                track: track.0,
                ..event
            }),
            ..Packet::default()
        });
    }

    /// Opens a slice inside those of the track that are open.
    pub fn begin(&mut self, track: Track, time: u64, label: Label) {
        let details = label.details.iter().filter(|it| !it.1.is_empty());
        let annotations = details.map(|&(name, value)| Annotation {
            name: name.into(),
            value: value.into(),
        });
        let event = Event {
            annotations: annotations.collect(),
            kind: SLICE_BEGIN,
            category: label.category.into(),
            name: label.name.into(),
            ..Event::default()
        };
        self.event(track, time, event);
    }

    pub fn end(&mut self, track: Track, time: u64) {
        self.event(
            track,
            time,
            Event {
                kind: SLICE_END,
                ..Event::default()
            },
        );
    }
}
