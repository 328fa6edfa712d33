package hearthbus.servicebus;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.azure.messaging.servicebus.ServiceBusException;
import com.azure.messaging.servicebus.ServiceBusMessage;
import com.azure.messaging.servicebus.ServiceBusReceivedMessage;
import com.azure.messaging.servicebus.ServiceBusSenderClient;
import com.azure.messaging.servicebus.administration.models.CreateQueueOptions;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Duplicate detection, and its trap on a partitioned queue. */
class DuplicatesTest extends BusScenario {
    @Test
    void aPlainQueueComparesOnlyTheId() {
        admin.createQueue("plain", detectingDuplicates());
        sendOneOrderThreeTimes("plain");

        assertEquals(List.of("first"), stored("plain"));
    }

    @Test
    void aPartitionedQueueDeliversAnIdAgainUnderAnotherKey() throws Exception {
        admin.createQueue("partitioned", detectingDuplicates().setPartitioningEnabled(true));
        sendOneOrderThreeTimes("partitioned");

        assertEquals(2, admin.getQueueRuntimeProperties("partitioned").getActiveMessageCount());
        List<ServiceBusReceivedMessage> messages = receive(receiver("partitioned"), 2);
        assertEquals(List.of("first", "other key"), sorted(bodies(messages)));
    }

    @Test
    void aBatchForAPartitionedQueueNeedsOneKey() {
        admin.createQueue("partitioned", detectingDuplicates().setPartitioningEnabled(true));
        List<ServiceBusMessage> batch = List.of(order("a", "eu"), order("b", "us"));

        ServiceBusException refusal =
            assertFailsWith(ServiceBusException.class, () -> sender("partitioned").sendMessages(batch));
        assertTrue(refusal.getMessage().contains("distinct SessionId"), refusal.getMessage());
        assertEquals(List.of(), stored("partitioned"));
    }

    private static CreateQueueOptions detectingDuplicates() {
        return new CreateQueueOptions()
            .setDuplicateDetectionRequired(true)
            .setDuplicateDetectionHistoryTimeWindow(Duration.ofMinutes(10));
    }

    private void sendOneOrderThreeTimes(String queue) {
        ServiceBusSenderClient sender = sender(queue);
        sender.sendMessage(order("first", "eu"));
        sender.sendMessage(order("same key", "eu"));
        sender.sendMessage(order("other key", "us"));
    }

    private static ServiceBusMessage order(String body, String key) {
        return new ServiceBusMessage(body).setMessageId("order-17").setPartitionKey(key);
    }
}
