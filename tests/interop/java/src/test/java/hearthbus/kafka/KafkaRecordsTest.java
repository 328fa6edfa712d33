package hearthbus.kafka;

import static hearthbus.Waiting.waitUntil;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndTimestamp;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Producing, fetching and looking up offsets. */
class KafkaRecordsTest extends KafkaScenario {
    @Test
    void aRecordKeepsItsKeyAndHeaders() throws Exception {
        ProducerRecord<String, String> sent = new ProducerRecord<>(topic, 0, "ann", "/lamps");
        sent.headers().add("hop", new byte[] {1}).add("hop", new byte[] {2}).add("empty", null);
        producer(Map.of()).send(sent).get();

        ConsumerRecord<String, String> record = poll(reader(), 1).get(0);
        assertEquals("ann", record.key());
        assertEquals("/lamps", record.value());
        assertArrayEquals(sent.headers().toArray(), record.headers().toArray());
    }

    @Test
    void aNullValueStaysNull() throws Exception {
        producer(Map.of()).send(new ProducerRecord<>(topic, 0, "ann", null)).get();

        assertNull(poll(reader(), 1).get(0).value());
    }

    @ParameterizedTest
    @ValueSource(strings = {"none", "gzip"})
    void manyBatchesInFlightAreStoredOnceAndInOrder(String compression) throws Exception {
        KafkaProducer<String, String> producer = producer(Map.of("compression.type", compression, "batch.size", 200));
        List<String> sent = numbered("click", 500);
        List<Future<RecordMetadata>> receipts = new ArrayList<>();
        for (String value : sent) {
            receipts.add(producer.send(new ProducerRecord<>(topic, 0, null, value)));
        }

        for (int offset = 0; offset < sent.size(); offset++) {
            assertEquals(offset, receipts.get(offset).get().offset());
        }
        assertEquals(sent, values(poll(reader(), sent.size())));
    }

    /** Idempotence covers the client's own retries, and no more. */
    @Test
    void aRecordThatTheApplicationSendsTwiceIsStoredTwice() throws Exception {
        KafkaProducer<String, String> producer = producer(Map.of());
        ProducerRecord<String, String> record = new ProducerRecord<>(topic, 0, "order-17", "2 lamps");
        producer.send(record).get();
        producer.send(record).get();

        assertEquals(List.of("2 lamps", "2 lamps"), values(poll(reader(), 2)));
    }

    @Test
    void aRecordNearTheSizeLimitArrives() throws Exception {
        String value = "x".repeat(1024 * 1024 - 200);
        sendTo(first, value);

        assertEquals(List.of(value), values(poll(reader(), 1)));
    }

    @Test
    void aRecordOverTheSizeLimitIsRefused() {
        KafkaProducer<String, String> producer = producer(Map.of("max.request.size", 4_000_000));
        ProducerRecord<String, String> record = new ProducerRecord<>(topic, "x".repeat(2_000_000));

        assertFailsWith(RecordTooLargeException.class, () -> producer.send(record).get());
    }

    @Test
    void onlyTheFirstRecordOfAFetchMayPassThePartitionsLimit() throws Exception {
        sendTo(first, "x".repeat(10), "x".repeat(50_000), "x".repeat(50));
        KafkaConsumer<String, String> consumer = consumer(Map.of("max.partition.fetch.bytes", 4_000));
        consumer.assign(List.of(first));

        for (int length : List.of(10, 50_000, 50)) {
            assertEquals(List.of(length), values(poll(consumer, 1)).stream().map(String::length).toList());
        }
    }

    @Test
    void aConsumerOfCommittedRecordsReadsPlainOnes() throws Exception {
        sendTo(first, "a", "b");
        KafkaConsumer<String, String> consumer = consumer(Map.of("isolation.level", "read_committed"));
        consumer.assign(List.of(first));

        assertEquals(List.of("a", "b"), values(poll(consumer, 2)));
    }

    @Test
    void aConsumerSeeksBetweenThePartitionsEnds() throws Exception {
        sendTo(first, "a", "b", "c");
        KafkaConsumer<String, String> reader = reader();
        assertEquals(Map.of(first, 0L), reader.beginningOffsets(List.of(first)));
        assertEquals(Map.of(first, 3L), reader.endOffsets(List.of(first)));

        reader.seek(first, 1);
        assertEquals(List.of("b", "c"), values(poll(reader, 2)));
    }

    @Test
    void aTimeGivesTheFirstRecordThatIsNotOlder() throws Exception {
        sendTo(first, "earlier");
        KafkaConsumer<String, String> reader = reader();
        long earlier = poll(reader, 1).get(0).timestamp();
        waitUntil("a later millisecond has begun", () -> System.currentTimeMillis() > earlier + 50);
        sendTo(first, "later");
        long later = poll(reader, 1).get(0).timestamp();

        OffsetAndTimestamp found = reader.offsetsForTimes(Map.of(first, earlier + 1)).get(first);
        assertEquals(1, found.offset());
        assertEquals(later, found.timestamp());
    }

    @Test
    void aTimeOnAnEmptyPartitionFindsNoRecord() {
        assertNoRecordSince(0, 0);
    }

    @Test
    void aTimeAfterTheLastRecordFindsNoRecord() throws Exception {
        sendTo(first, "a");
        long tomorrow = Instant.now().plus(Duration.ofDays(1)).toEpochMilli();

        assertNoRecordSince(tomorrow, 1);
    }

    @Test
    void addingPartitionsMovesKeys() throws Exception {
        Map<String, Integer> before = placeKeys();
        growTo(4);
        Map<String, Integer> after = placeKeys();

        assertEquals(Set.of(0, 1), Set.copyOf(before.values()));
        assertEquals(Set.of(0, 1, 2, 3), Set.copyOf(after.values()));
    }

    /** Event Hubs then answers with the partition's end, and Apache Kafka with nothing. */
    private void assertNoRecordSince(long time, long end) {
        OffsetAndTimestamp expected = IS_HEARTHBUS ? new OffsetAndTimestamp(end, time) : null;
        assertEquals(expected, reader().offsetsForTimes(Map.of(first, time)).get(first));
    }

    /** A new producer has fresh metadata, and so hashes with the present count of partitions. */
    private Map<String, Integer> placeKeys() throws Exception {
        KafkaProducer<String, String> producer = producer(Map.of());
        Map<String, Integer> places = new HashMap<>();
        for (String key : numbered("user", 20)) {
            places.put(key, producer.send(new ProducerRecord<>(topic, key, "click")).get().partition());
        }
        return places;
    }
}
