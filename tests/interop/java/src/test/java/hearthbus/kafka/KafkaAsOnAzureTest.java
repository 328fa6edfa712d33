package hearthbus.kafka;

import static hearthbus.Waiting.DEADLINE;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.azure.core.util.Configuration;
import com.azure.messaging.eventhubs.EventHubClientBuilder;
import com.azure.messaging.eventhubs.EventHubConsumerClient;
import com.azure.messaging.eventhubs.models.EventPosition;
import com.azure.messaging.eventhubs.models.PartitionEvent;
import hearthbus.Scenario;
import hearthbus.Server;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.errors.UnsupportedForMessageFormatException;
import org.apache.kafka.common.security.plain.PlainLoginModule;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What holds for Event Hubs and not for Apache Kafka: its login, its refusals and its AMQP view. */
@Tag("kafka")
@Tag("hearthbus")
class KafkaAsOnAzureTest extends Scenario {
    private static final String TOPIC = "clicks";

    @Test
    void azuresLoginSettingsWork() throws Exception {
        Map<String, Object> settings = loginTo(serveWithKey(), SECRET);
        closeLater(Admin.create(settings)).createTopics(List.of(new NewTopic(TOPIC, 1, (short) 1))).all().get();

        assertEquals(0, send(settings).offset());
    }

    @Test
    void aWrongKeyIsRefused() throws Exception {
        Map<String, Object> settings = loginTo(serveWithKey(), "wrong");

        assertFailsWith(SaslAuthenticationException.class, () -> send(settings));
    }

    @Test
    void compressionOtherThanGzipIsRefused() throws Exception {
        Map<String, Object> settings = settingsFor(serveAHub());
        settings.put("compression.type", "lz4");

        assertFailsWith(UnsupportedForMessageFormatException.class, () -> send(settings));
    }

    @Test
    void aRecordIsAnEventForAnAmqpConsumer() throws Exception {
        Server server = serveAHub();
        send(settingsFor(server));

        EventHubConsumerClient consumer = closeLater(new EventHubClientBuilder()
            .connectionString(server.connectionString(), TOPIC)
            .consumerGroup(EventHubClientBuilder.DEFAULT_CONSUMER_GROUP_NAME)
            .configuration(Configuration.NONE)
            .buildConsumerClient());
        Iterable<PartitionEvent> events = consumer.receiveFromPartition("0", 1, EventPosition.earliest(), DEADLINE);
        assertEquals("/lamps", events.iterator().next().getData().getBodyAsString());
    }

    private Server serveAHub() throws Exception {
        Server server = serve("--tier", "premium", "--kafka-port", "0");
        server.createHub(TOPIC, 1);
        return server;
    }

    private static Map<String, Object> settingsFor(Server server) {
        return new HashMap<>(Map.of("bootstrap.servers", server.kafkaBootstrap(), "enable.metrics.push", false));
    }

    private static Map<String, Object> loginTo(Server server, String secret) {
        String login = "%s required username=\"$ConnectionString\" password=\"%s\";"
            .formatted(PlainLoginModule.class.getName(), server.connectionString(secret));
        Map<String, Object> settings = settingsFor(server);
        settings.put("security.protocol", "SASL_SSL");
        settings.put("ssl.truststore.type", "PEM");
        settings.put("ssl.truststore.location", server.caCertificate().toString());
        settings.put("sasl.mechanism", "PLAIN");
        settings.put("sasl.jaas.config", login);
        return settings;
    }

    private static RecordMetadata send(Map<String, Object> settings) throws Exception {
        try (KafkaProducer<String, String> producer =
            new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            return producer.send(new ProducerRecord<>(TOPIC, "ann", "/lamps")).get();
        }
    }
}
