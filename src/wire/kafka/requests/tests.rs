//! The shapes against `kafka-protocol`'s decoders, and the decoders against damaged requests.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::exercise::exercise;
use super::*;
use crate::wire::exercise::with_endpoint;
use crate::wire::kafka::shape::FieldType;

/// A request in which every array has two items, every text is "h", and every number is zero.
struct SampleRequest {
    api: &'static SupportedApi,
    version: i16,
    encoding: FieldEncoding,
    bytes: Vec<u8>,
}

impl SampleRequest {
    const ARRAY_ITEMS: u8 = 2;

    fn new(api: &'static SupportedApi, version: i16) -> SampleRequest {
        let encoding = FieldEncoding::of_header_version(api.key.request_header_version(version));
        let mut sample = SampleRequest { api, version, encoding, bytes: Vec::new() };
        sample.bytes.put_i16(api.key as i16);
        sample.bytes.put_i16(version);
        sample.bytes.put_i32(0); // the correlation id
        sample.bytes.put_i16(0); // an empty client id
        sample.put_no_tagged_fields();
        sample.put_struct(api.shape);
        sample
    }

    fn put_struct(&mut self, shape: Shape) {
        for field in shape {
            self.put_field(field);
        }
        self.put_no_tagged_fields();
    }

    fn put_no_tagged_fields(&mut self) {
        if self.encoding == FieldEncoding::Flexible {
            self.bytes.put_u8(0);
        }
    }

    fn put_field(&mut self, field: &FieldType) {
        match field {
            FieldType::Bool | FieldType::Int8 => self.bytes.put_i8(0),
            FieldType::Int16 => self.bytes.put_i16(0),
            FieldType::Int32 => self.bytes.put_i32(0),
            FieldType::Int64 => self.bytes.put_i64(0),
            FieldType::Uuid => self.bytes.put_u128(0),
            FieldType::Text | FieldType::Blob => {
                self.put_length(field, 1);
                self.bytes.put_u8(b'h');
            }
            FieldType::Array(item) => {
                self.put_length(field, Self::ARRAY_ITEMS);
                for _ in 0..Self::ARRAY_ITEMS {
                    self.put_field(item);
                }
            }
            FieldType::Structs(shape) => {
                self.put_length(field, Self::ARRAY_ITEMS);
                for _ in 0..Self::ARRAY_ITEMS {
                    self.put_struct(shape);
                }
            }
            FieldType::Since(first, inner) if self.version >= *first => self.put_field(inner),
            FieldType::OnlyIn(versions, inner) if versions.contains(&self.version) => {
                self.put_field(inner);
            }
            FieldType::Since(..) | FieldType::OnlyIn(..) => {}
        }
    }

    fn put_length(&mut self, field: &FieldType, length: u8) {
        match (self.encoding, field) {
            (FieldEncoding::Flexible, _) => self.bytes.put_u8(length + 1),
            (FieldEncoding::Classic, FieldType::Text) => self.bytes.put_i16(length.into()),
            (FieldEncoding::Classic, _) => self.bytes.put_i32(length.into()),
        }
    }
}

/// Every version of every request.
fn samples() -> impl Iterator<Item = SampleRequest> {
    SUPPORTED_APIS
        .iter()
        .flat_map(|api| api.versions.clone().map(move |version| SampleRequest::new(api, version)))
}

#[test]
fn every_advertised_version_is_answered_after_reading_exactly_its_shape() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    for SampleRequest { api, version, bytes, .. } in samples() {
        let key = api.key;
        let mut connection = with_endpoint(KafkaConnection::new);
        let mut request = Bytes::from(bytes);
        admit(&mut connection, api, version, &mut request).unwrap();
        let mut out = BytesMut::new();
        let answered = runtime.block_on(dispatch(&mut connection, key, &mut request, &mut out));
        assert!(answered.is_ok(), "{key:?} {version}: {answered:?}");
        assert!(request.is_empty(), "{key:?} {version} left {request:?} unread");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn any_bytes_are_answered_or_refused(
        noise in any::<Vec<u8>>(),
        mut request in prop::sample::select(Vec::from_iter(samples().map(|sample| sample.bytes))),
        damage in prop::collection::vec(any::<(Index, u8)>(), 0..4),
    ) {
        // The key and the version are spared, so that the damage reaches the request's decoder.
        const KEY_AND_VERSION_BYTES: usize = 4;
        for (index, byte) in damage {
            *index.get_mut(&mut request[KEY_AND_VERSION_BYTES..]) = byte;
        }
        with_endpoint(|endpoint| {
            exercise(endpoint.clone(), &noise);
            exercise(endpoint, &request);
        });
    }
}
