package hearthbus.kafka;

import static hearthbus.Waiting.waitUntil;

import hearthbus.Scenario;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;

/**
 * A topic of two partitions, on a new server or on the broker that {@code KAFKA_BOOTSTRAP} names.
 * That broker is shared, so each test has names of its own. It also spreads its metadata in the
 * background, so the tests wait to see a change.
 */
@Tag("kafka")
abstract class KafkaScenario extends Scenario {
    private static final String OTHER_BROKER = System.getenv().getOrDefault("KAFKA_BOOTSTRAP", "");

    /** Where Event Hubs and Apache Kafka differ, hearthbus follows Event Hubs. */
    static final boolean IS_HEARTHBUS = OTHER_BROKER.isEmpty();

    final String topic = "clicks-" + UUID.randomUUID();
    final String group = "billing-" + UUID.randomUUID();
    final TopicPartition first = new TopicPartition(topic, 0);
    final TopicPartition second = new TopicPartition(topic, 1);

    String bootstrap;
    Admin admin;

    @BeforeEach
    void start() throws Exception {
        bootstrap = IS_HEARTHBUS ? serve("--tier", "premium", "--kafka-port", "0").kafkaBootstrap() : OTHER_BROKER;
        admin = closeLater(Admin.create(settings(Map.of())));
        create(new NewTopic(topic, 2, (short) 1));
    }

    void create(NewTopic wanted) throws Exception {
        admin.createTopics(List.of(wanted)).all().get();
        waitForPartitions(wanted.name(), wanted.numPartitions());
    }

    void growTo(int count) throws Exception {
        admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(count))).all().get();
        waitForPartitions(topic, count);
    }

    /** A partition that is listed may not yet take records, so this also asks the last for its end. */
    void waitForPartitions(String name, int count) throws Exception {
        waitUntil(name + " has " + count + " partitions", () ->
            topicNames().contains(name) && describe(name).partitions().size() == count);
        admin.listOffsets(Map.of(new TopicPartition(name, count - 1), OffsetSpec.latest())).all().get();
    }

    Set<String> topicNames() throws Exception {
        return admin.listTopics().names().get();
    }

    TopicDescription describe(String name) throws Exception {
        return admin.describeTopics(List.of(name)).allTopicNames().get().get(name);
    }

    /** The producer is idempotent, as it is by default. */
    KafkaProducer<String, String> producer(Map<String, Object> own) {
        Map<String, Object> settings = settings(own);
        settings.put("enable.idempotence", true);
        return closeLater(new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer()));
    }

    KafkaConsumer<String, String> consumer(Map<String, Object> own) {
        Map<String, Object> settings = settings(own);
        settings.put("group.id", group);
        settings.put("enable.auto.commit", false);
        settings.put("auto.offset.reset", "earliest");
        settings.put("heartbeat.interval.ms", 200);
        settings.put("fetch.max.wait.ms", 100);
        return closeLater(new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer()));
    }

    /** A consumer of the first partition, which does not join the group. */
    KafkaConsumer<String, String> reader() {
        KafkaConsumer<String, String> consumer = consumer(Map.of());
        consumer.assign(List.of(first));
        return consumer;
    }

    void sendTo(TopicPartition partition, String... values) throws Exception {
        KafkaProducer<String, String> producer = producer(Map.of());
        for (String value : values) {
            producer.send(new ProducerRecord<>(topic, partition.partition(), null, value)).get();
        }
    }

    static List<ConsumerRecord<String, String>> poll(KafkaConsumer<String, String> consumer, int count)
        throws Exception {
        List<ConsumerRecord<String, String>> records = new ArrayList<>();
        waitUntil(count + " records have arrived", () -> {
            consumer.poll(Duration.ofMillis(100)).forEach(records::add);
            return records.size() >= count;
        });
        return records;
    }

    static List<String> values(List<ConsumerRecord<String, String>> records) {
        return records.stream().map(ConsumerRecord::value).toList();
    }

    private Map<String, Object> settings(Map<String, Object> own) {
        Map<String, Object> settings = new HashMap<>(own);
        settings.put("bootstrap.servers", bootstrap);
        settings.put("enable.metrics.push", false);
        return settings;
    }
}
