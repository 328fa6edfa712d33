package hearthbus.servicebus;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;

import com.azure.core.amqp.exception.AmqpErrorCondition;
import com.azure.core.amqp.exception.AmqpException;
import com.azure.messaging.servicebus.ServiceBusMessage;
import com.azure.messaging.servicebus.ServiceBusReceivedMessage;
import com.azure.messaging.servicebus.ServiceBusReceiverClient;
import com.azure.messaging.servicebus.ServiceBusRuleManagerClient;
import com.azure.messaging.servicebus.ServiceBusSenderClient;
import com.azure.messaging.servicebus.administration.models.CorrelationRuleFilter;
import com.azure.messaging.servicebus.administration.models.CreateRuleOptions;
import com.azure.messaging.servicebus.administration.models.RuleProperties;
import com.azure.messaging.servicebus.administration.models.SqlRuleAction;
import com.azure.messaging.servicebus.administration.models.SqlRuleFilter;
import com.azure.messaging.servicebus.administration.models.TrueRuleFilter;
import java.time.OffsetDateTime;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Subscriptions, and rules that are managed over AMQP. */
class TopicsTest extends BusScenario {
    private ServiceBusSenderClient sender;
    private ServiceBusRuleManagerClient rules;

    @BeforeEach
    void createATopic() {
        admin.createTopic("sales");
        admin.createSubscription("sales", "all");
        admin.createSubscription("sales", "some");
        sender = closeLater(client().sender().topicName("sales").buildClient());
        rules = closeLater(client().ruleManager().topicName("sales").subscriptionName("some").buildClient());
    }

    @Test
    void eachSubscriptionSettlesItsOwnCopy() throws Exception {
        sender.sendMessage(new ServiceBusMessage("lamp"));
        ServiceBusReceiverClient all = subscription("all");
        all.complete(receiveOne(all));

        assertEquals(List.of(), bodies(peekAll(all)));
        assertEquals("lamp", body(receiveOne(subscription("some"))));
    }

    @Test
    void aPeekOfTheTopicShowsItsScheduledMessages() {
        sender.scheduleMessage(new ServiceBusMessage("later"), OffsetDateTime.now().plusHours(1));

        assertEquals(List.of("later"), stored("sales"));
    }

    @Test
    void aSqlRuleFiltersAndActs() {
        rules.deleteRule("$Default");
        rules.createRule("large", new CreateRuleOptions(new SqlRuleFilter("amount > 100"))
            .setAction(new SqlRuleAction("SET review = 'yes'")));
        sender.sendMessages(List.of(sale("lamp", 30), sale("desk", 250)));

        List<ServiceBusReceivedMessage> copies = peekAll(subscription("some"));
        assertEquals(List.of("desk"), bodies(copies));
        assertEquals("yes", copies.get(0).getApplicationProperties().get("review"));
    }

    @Test
    void aCorrelationRuleNeedsEveryField() {
        CorrelationRuleFilter filter = new CorrelationRuleFilter().setLabel("refund");
        filter.getProperties().put("amount", 30);
        rules.deleteRule("$Default");
        rules.createRule("refunds", new CreateRuleOptions(filter));
        sender.sendMessages(List.of(
            sale("both", 30).setSubject("refund"),
            sale("only the subject", 31).setSubject("refund"),
            sale("only the amount", 30)));

        assertEquals(List.of("both"), bodies(peekAll(subscription("some"))));
    }

    @Test
    void rulesAreListedAsTheyWereCreated() {
        rules.createRule("sql", new CreateRuleOptions(new SqlRuleFilter("amount > 100"))
            .setAction(new SqlRuleAction("SET review = 'yes'")));
        rules.createRule("correlation", new CreateRuleOptions(new CorrelationRuleFilter("basket-4")));

        Map<String, RuleProperties> listed = new HashMap<>();
        rules.listRules().forEach(rule -> listed.put(rule.getName(), rule));
        assertEquals(Set.of("$Default", "sql", "correlation"), listed.keySet());
        assertInstanceOf(TrueRuleFilter.class, listed.get("$Default").getFilter());
        assertEquals("amount > 100", ((SqlRuleFilter) listed.get("sql").getFilter()).getSqlExpression());
        assertEquals("SET review = 'yes'", ((SqlRuleAction) listed.get("sql").getAction()).getSqlExpression());
        assertEquals("basket-4", ((CorrelationRuleFilter) listed.get("correlation").getFilter()).getCorrelationId());
    }

    @Test
    void aRulesNameCannotBeUsedTwice() {
        rules.createRule("twice", new CreateRuleOptions());

        AmqpException refusal =
            assertFailsWith(AmqpException.class, () -> rules.createRule("twice", new CreateRuleOptions()));
        assertEquals(AmqpErrorCondition.ENTITY_ALREADY_EXISTS, refusal.getErrorCondition());
    }

    private ServiceBusReceiverClient subscription(String name) {
        return closeLater(receiverBuilder().topicName("sales").subscriptionName(name).buildClient());
    }

    private static ServiceBusMessage sale(String body, int amount) {
        ServiceBusMessage message = new ServiceBusMessage(body);
        message.getApplicationProperties().put("amount", amount);
        return message;
    }
}
