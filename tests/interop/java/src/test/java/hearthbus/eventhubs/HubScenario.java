package hearthbus.eventhubs;

import com.azure.core.util.Configuration;
import com.azure.messaging.eventhubs.EventData;
import com.azure.messaging.eventhubs.EventHubClientBuilder;
import com.azure.messaging.eventhubs.EventHubConsumerAsyncClient;
import com.azure.messaging.eventhubs.EventHubProducerClient;
import com.azure.messaging.eventhubs.models.EventPosition;
import com.azure.messaging.eventhubs.models.PartitionEvent;
import com.azure.messaging.eventhubs.models.ReceiveOptions;
import com.azure.messaging.eventhubs.models.SendOptions;
import hearthbus.Scenario;
import hearthbus.Server;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;

/** A Premium server, on which hubs can grow, with a hub {@code clicks} of two partitions. */
abstract class HubScenario extends Scenario {
    static final String HUB = "clicks";

    Server server;
    EventHubProducerClient producer;

    @BeforeEach
    void start() throws Exception {
        server = serve("--tier", "premium");
        server.createHub(HUB, 2);
        producer = closeLater(client(HUB).buildProducerClient());
    }

    EventHubClientBuilder client(String hub) {
        return new EventHubClientBuilder()
            .connectionString(server.connectionString(), hub)
            .consumerGroup(EventHubClientBuilder.DEFAULT_CONSUMER_GROUP_NAME)
            .configuration(Configuration.NONE)
            .retryOptions(quickRetries());
    }

    void sendTo(String partition, String... bodies) {
        List<EventData> events = Stream.of(bodies).map(EventData::new).toList();
        producer.send(events, new SendOptions().setPartitionId(partition));
    }

    Reading read(String partition, EventPosition start) {
        return read(partition, start, new ReceiveOptions());
    }

    Reading read(String partition, EventPosition start, ReceiveOptions options) {
        EventHubConsumerAsyncClient consumer = closeLater(client(HUB).buildAsyncConsumerClient());
        return closeLater(new Reading(consumer.receiveFromPartition(partition, start, options)));
    }

    /** Reads the given number of events from the start of all the partitions that the hub has now. */
    List<PartitionEvent> readHub(int count) throws Exception {
        try (EventHubConsumerAsyncClient consumer = client(HUB).buildAsyncConsumerClient();
            Reading reading = new Reading(consumer.receive(true))) {
            return reading.events(count);
        }
    }

    static String body(PartitionEvent event) {
        return event.getData().getBodyAsString();
    }

    static String partition(PartitionEvent event) {
        return event.getPartitionContext().getPartitionId();
    }
}
