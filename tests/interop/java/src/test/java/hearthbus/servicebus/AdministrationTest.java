package hearthbus.servicebus;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.azure.core.exception.ClientAuthenticationException;
import com.azure.core.exception.ResourceExistsException;
import com.azure.core.exception.ResourceNotFoundException;
import com.azure.messaging.servicebus.ServiceBusMessage;
import com.azure.messaging.servicebus.ServiceBusReceiverClient;
import com.azure.messaging.servicebus.ServiceBusSenderClient;
import com.azure.messaging.servicebus.administration.models.AccessRights;
import com.azure.messaging.servicebus.administration.models.CorrelationRuleFilter;
import com.azure.messaging.servicebus.administration.models.CreateQueueOptions;
import com.azure.messaging.servicebus.administration.models.CreateRuleOptions;
import com.azure.messaging.servicebus.administration.models.CreateSubscriptionOptions;
import com.azure.messaging.servicebus.administration.models.FalseRuleFilter;
import com.azure.messaging.servicebus.administration.models.MessagingSku;
import com.azure.messaging.servicebus.administration.models.QueueProperties;
import com.azure.messaging.servicebus.administration.models.QueueRuntimeProperties;
import com.azure.messaging.servicebus.administration.models.RuleFilter;
import com.azure.messaging.servicebus.administration.models.RuleProperties;
import com.azure.messaging.servicebus.administration.models.SharedAccessAuthorizationRule;
import com.azure.messaging.servicebus.administration.models.SqlRuleFilter;
import com.azure.messaging.servicebus.administration.models.SubscriptionProperties;
import com.azure.messaging.servicebus.administration.models.TopicProperties;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The administration client, whose every request is checked against the server's key. */
class AdministrationTest extends BusScenario {
    @Test
    void aQueueKeepsItsSettings() {
        admin.createQueue("carts", new CreateQueueOptions()
            .setLockDuration(Duration.ofSeconds(45))
            .setMaxDeliveryCount(4)
            .setDefaultMessageTimeToLive(Duration.ofDays(2))
            .setDeadLetteringOnMessageExpiration(true)
            .setMaxSizeInMegabytes(2048)
            .setSessionRequired(true)
            .setUserMetadata("<lamps & desks>"));

        QueueProperties queue = admin.getQueue("carts");
        assertEquals("carts", queue.getName());
        assertEquals(Duration.ofSeconds(45), queue.getLockDuration());
        assertEquals(4, queue.getMaxDeliveryCount());
        assertEquals(Duration.ofDays(2), queue.getDefaultMessageTimeToLive());
        assertTrue(queue.isDeadLetteringOnMessageExpiration());
        assertEquals(2048, queue.getMaxSizeInMegabytes());
        assertTrue(queue.isSessionRequired());
        assertEquals("<lamps & desks>", queue.getUserMetadata());
    }

    @Test
    void aQueueMayHaveASlashInItsName() throws Exception {
        admin.createQueue("a/c");
        send("a/c", "nested");

        assertEquals("a/c", admin.getQueue("a/c").getName());
        assertEquals("nested", body(receiveOne(receiver("a/c"))));
        admin.deleteQueue("a/c");
        assertFalse(admin.getQueueExists("a/c"));
    }

    @Test
    void aTopicMayHaveTheKindOfNameThatMassTransitMakes() {
        String name = "MassTransit/Fault--Shop.Contracts/SubmitOrder--";
        admin.createTopic(name);

        assertTrue(admin.getTopicExists(name));
    }

    @Test
    void aListGoesOnPastItsFirstPage() {
        List<String> names = numbered("queue", 120);
        admin.deleteQueue("orders");
        names.forEach(admin::createQueue);

        assertEquals(names, admin.listQueues().stream().map(QueueProperties::getName).toList());
    }

    @Test
    void messagesAreCountedByTheirState() throws Exception {
        send("orders", "dead", "active", "active");
        sender("orders").scheduleMessage(new ServiceBusMessage("later"), OffsetDateTime.now().plusHours(1));
        ServiceBusReceiverClient receiver = receiver("orders");
        receiver.deadLetter(receiveOne(receiver));

        QueueRuntimeProperties counts = admin.getQueueRuntimeProperties("orders");
        assertEquals(2, counts.getActiveMessageCount());
        assertEquals(1, counts.getScheduledMessageCount());
        assertEquals(1, counts.getDeadLetterMessageCount());
        assertEquals(4, counts.getTotalMessageCount());
    }

    @Test
    void aQueueForwards() throws Exception {
        admin.createQueue("inbox", new CreateQueueOptions().setForwardTo("orders"));
        send("inbox", "passed on");

        assertEquals("passed on", body(receiveOne(receiver("orders"))));
    }

    /** The client takes a target that begins with {@code sb://} for a name, and prefixes it again. */
    @Test
    void aQueueThatForwardsCanBeUpdated() throws Exception {
        admin.createQueue("inbox", new CreateQueueOptions().setForwardTo("orders"));
        admin.updateQueue(admin.getQueue("inbox").setMaxDeliveryCount(3));
        send("inbox", "still passed on");

        assertEquals("still passed on", body(receiveOne(receiver("orders"))));
    }

    @Test
    void aQueuesOwnKeyLetsItsHolderSend() {
        SharedAccessAuthorizationRule key = new SharedAccessAuthorizationRule("till", List.of(AccessRights.SEND));
        CreateQueueOptions options = new CreateQueueOptions();
        options.getAuthorizationRules().add(key);
        admin.createQueue("sales", options);

        String asTill = server.connectionString(key.getPrimaryKey()).replace("KeyName=root", "KeyName=till");
        closeLater(client().connectionString(asTill).sender().queueName("sales").buildClient())
            .sendMessage(new ServiceBusMessage("lamp"));
        assertEquals(List.of("lamp"), stored("sales"));
    }

    @Test
    void aTopicIsUpdatedListedAndDeleted() {
        admin.createTopic("sales");
        admin.updateTopic(admin.getTopic("sales").setUserMetadata("changed"));
        assertEquals(List.of("changed"), admin.listTopics().stream().map(TopicProperties::getUserMetadata).toList());

        admin.deleteTopic("sales");
        assertFalse(admin.getTopicExists("sales"));
    }

    @Test
    void aSubscriptionIsUpdatedListedAndDeleted() {
        createASubscription();
        admin.updateSubscription(admin.getSubscription("sales", "audit").setMaxDeliveryCount(2));
        SubscriptionProperties listed = admin.listSubscriptions("sales").iterator().next();
        assertEquals("audit", listed.getSubscriptionName());
        assertEquals(2, listed.getMaxDeliveryCount());

        admin.deleteSubscription("sales", "audit");
        assertEquals(0, admin.getTopicRuntimeProperties("sales").getSubscriptionCount());
    }

    @Test
    void aSubscriptionCanStartWithARuleOfItsOwn() {
        admin.createTopic("sales");
        CreateRuleOptions rule = new CreateRuleOptions(new SqlRuleFilter("amount > 100"));
        admin.createSubscription("sales", "audit", "large", new CreateSubscriptionOptions(), rule);

        assertEquals(List.of("large"), ruleNames());
    }

    @Test
    void aRuleIsUpdatedAndDeleted() {
        createASubscription();
        admin.createRule("sales", "changing", "audit", new CreateRuleOptions(new FalseRuleFilter()));
        RuleProperties rule = admin.getRule("sales", "audit", "changing");
        admin.updateRule("sales", "audit", rule.setFilter(new CorrelationRuleFilter("basket-4")));
        RuleFilter filter = admin.getRule("sales", "audit", "changing").getFilter();
        assertEquals("basket-4", ((CorrelationRuleFilter) filter).getCorrelationId());

        admin.deleteRule("sales", "audit", "changing");
        assertEquals(List.of("$Default"), ruleNames());
    }

    @Test
    void aRulesParameterIsUsed() {
        createASubscription();
        SqlRuleFilter filter = new SqlRuleFilter("sys.Label = @wanted");
        filter.getParameters().put("@wanted", "refund");
        admin.deleteRule("sales", "audit", "$Default");
        admin.createRule("sales", "refunds", "audit", new CreateRuleOptions(filter));

        ServiceBusSenderClient sender = closeLater(client().sender().topicName("sales").buildClient());
        sender.sendMessage(new ServiceBusMessage("kept").setSubject("refund"));
        sender.sendMessage(new ServiceBusMessage("dropped").setSubject("sale"));
        assertEquals(1, admin.getSubscriptionRuntimeProperties("sales", "audit").getActiveMessageCount());
    }

    @Test
    void theNamespaceNamesItsTier() {
        assertEquals(MessagingSku.STANDARD, admin.getNamespaceProperties().getMessagingSku());
    }

    @Test
    void aNameCannotBeUsedTwice() {
        assertThrows(ResourceExistsException.class, () -> admin.createQueue("orders"));
    }

    @Test
    void aMissingEntityIsNotFound() {
        assertFalse(admin.getQueueExists("missing"));
        assertFalse(admin.getSubscriptionExists("missing", "audit"));
        assertThrows(ResourceNotFoundException.class, () -> admin.getQueue("missing"));
        assertThrows(ResourceNotFoundException.class, () -> admin.deleteQueue("missing"));
    }

    @Test
    void aWrongKeyIsRefused() {
        assertThrows(ClientAuthenticationException.class, () -> adminWith("wrong").getQueue("orders"));
    }

    private void createASubscription() {
        admin.createTopic("sales");
        admin.createSubscription("sales", "audit");
    }

    private List<String> ruleNames() {
        return admin.listRules("sales", "audit").stream().map(RuleProperties::getName).toList();
    }
}
