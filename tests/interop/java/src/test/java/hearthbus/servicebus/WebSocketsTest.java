package hearthbus.servicebus;

import static org.junit.jupiter.api.Assertions.assertEquals;

import com.azure.core.amqp.AmqpTransportType;
import com.azure.messaging.servicebus.ServiceBusClientBuilder;
import com.azure.messaging.servicebus.ServiceBusMessage;
import com.azure.messaging.servicebus.ServiceBusReceivedMessage;
import com.azure.messaging.servicebus.ServiceBusReceiverClient;
import hearthbus.Scenario;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ResourceLock;

/** AMQP over WebSockets, plain and over TLS. */
class WebSocketsTest extends BusScenario {
    @Test
    void aLargeMessageGoesBothWays() throws Exception {
        sendAndComplete(client());
    }

    @Test
    @ResourceLock(Scenario.DEFAULT_TRUST)
    void aLargeMessageGoesBothWaysOverTls() throws Exception {
        trust(server);
        String withTls = server.connectionString(SECRET).replace("UseDevelopmentEmulator=true", "");
        sendAndComplete(client().connectionString(withTls));
    }

    private void sendAndComplete(ServiceBusClientBuilder builder) throws Exception {
        builder.transportType(AmqpTransportType.AMQP_WEB_SOCKETS)
            .customEndpointAddress("https://" + server.host() + ":" + server.port());
        String body = "lamps ".repeat(40_000);
        closeLater(builder.sender().queueName("orders").buildClient()).sendMessage(new ServiceBusMessage(body));

        ServiceBusReceiverClient receiver = closeLater(builder.receiver().queueName("orders").buildClient());
        ServiceBusReceivedMessage message = receiveOne(receiver);
        assertEquals(body, body(message));
        receiver.complete(message);
        assertEquals(List.of(), stored("orders"));
    }
}
