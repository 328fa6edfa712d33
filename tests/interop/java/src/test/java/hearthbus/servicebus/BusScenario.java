package hearthbus.servicebus;

import static hearthbus.Waiting.DEADLINE;
import static hearthbus.Waiting.waitUntil;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.azure.core.http.HttpClient;
import com.azure.core.http.HttpRequest;
import com.azure.core.http.netty.NettyAsyncHttpClientBuilder;
import com.azure.core.http.policy.HttpPipelinePolicy;
import com.azure.core.util.Configuration;
import com.azure.core.util.UrlBuilder;
import com.azure.messaging.servicebus.ServiceBusClientBuilder;
import com.azure.messaging.servicebus.ServiceBusClientBuilder.ServiceBusReceiverClientBuilder;
import com.azure.messaging.servicebus.ServiceBusException;
import com.azure.messaging.servicebus.ServiceBusFailureReason;
import com.azure.messaging.servicebus.ServiceBusMessage;
import com.azure.messaging.servicebus.ServiceBusReceivedMessage;
import com.azure.messaging.servicebus.ServiceBusReceiverClient;
import com.azure.messaging.servicebus.ServiceBusSenderClient;
import com.azure.messaging.servicebus.administration.ServiceBusAdministrationClient;
import com.azure.messaging.servicebus.administration.ServiceBusAdministrationClientBuilder;
import com.azure.messaging.servicebus.models.SubQueue;
import hearthbus.Scenario;
import hearthbus.Server;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.function.Executable;

/** A server with a key and one plain queue, {@code orders}, and the means to make its clients. */
abstract class BusScenario extends Scenario {
    /** Azure's shortest lock. */
    static final Duration SHORT_LOCK = Duration.ofSeconds(5);

    /** The empty configuration keeps the client from using a proxy that the environment names. */
    private static final HttpClient HTTP =
        new NettyAsyncHttpClientBuilder().configuration(Configuration.NONE).build();

    Server server;
    ServiceBusAdministrationClient admin;

    @BeforeEach
    void start() throws Exception {
        server = serveWithKey();
        admin = adminWith(SECRET);
        admin.createQueue("orders");
    }

    /** The admin client always asks for HTTPS on port 443, so a policy sends it to the server. */
    ServiceBusAdministrationClient adminWith(String secret) {
        HttpPipelinePolicy redirect = (context, next) -> {
            HttpRequest request = context.getHttpRequest();
            UrlBuilder address = UrlBuilder.parse(request.getUrl());
            request.setUrl(address.setScheme("http").setPort(server.port()).toString());
            return next.process();
        };
        return new ServiceBusAdministrationClientBuilder()
            .connectionString(server.connectionString(secret))
            .httpClient(HTTP)
            .addPolicy(redirect)
            .buildClient();
    }

    ServiceBusClientBuilder client() {
        return new ServiceBusClientBuilder()
            .connectionString(server.connectionString(SECRET))
            .configuration(Configuration.NONE)
            .retryOptions(quickRetries());
    }

    ServiceBusSenderClient sender(String queue) {
        return closeLater(client().sender().queueName(queue).buildClient());
    }

    /** By default a receiver renews its locks, which would hide their ends from the tests. */
    ServiceBusReceiverClientBuilder receiverBuilder() {
        return client().receiver().maxAutoLockRenewDuration(Duration.ZERO);
    }

    ServiceBusReceiverClient receiver(String queue) {
        return closeLater(receiverBuilder().queueName(queue).buildClient());
    }

    ServiceBusReceiverClient deadLetters(String queue) {
        return closeLater(
            receiverBuilder().queueName(queue).subQueue(SubQueue.DEAD_LETTER_QUEUE).buildClient());
    }

    void send(String queue, String... bodies) {
        ServiceBusSenderClient sender = sender(queue);
        for (String body : bodies) {
            sender.sendMessage(new ServiceBusMessage(body));
        }
    }

    /** The bodies that a queue holds. Unlike a receive, a peek shows at once that there are none. */
    List<String> stored(String queue) {
        return bodies(peekAll(receiver(queue)));
    }

    static List<ServiceBusReceivedMessage> peekAll(ServiceBusReceiverClient receiver) {
        List<ServiceBusReceivedMessage> messages = new ArrayList<>();
        boolean hasMore = true;
        while (hasMore) {
            hasMore = messages.addAll(receiver.peekMessages(100).stream().toList());
        }
        return messages;
    }

    static List<ServiceBusReceivedMessage> receive(ServiceBusReceiverClient receiver, int count)
        throws Exception {
        List<ServiceBusReceivedMessage> messages = new ArrayList<>();
        waitUntil(count + " messages have arrived", () -> {
            receiver.receiveMessages(count - messages.size(), DEADLINE).forEach(messages::add);
            return messages.size() == count;
        });
        return messages;
    }

    static ServiceBusReceivedMessage receiveOne(ServiceBusReceiverClient receiver) throws Exception {
        return receive(receiver, 1).get(0);
    }

    static String body(ServiceBusReceivedMessage message) {
        return message.getBody().toString();
    }

    static List<String> bodies(List<ServiceBusReceivedMessage> messages) {
        return messages.stream().map(BusScenario::body).toList();
    }

    static ServiceBusException assertRefused(ServiceBusFailureReason reason, Executable call) {
        ServiceBusException refusal = assertFailsWith(ServiceBusException.class, call);
        assertEquals(reason, refusal.getReason(), refusal.getMessage());
        return refusal;
    }
}
