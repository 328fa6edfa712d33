package hearthbus.servicebus;

import static hearthbus.Waiting.waitUntil;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.azure.messaging.servicebus.ServiceBusClientBuilder;
import com.azure.messaging.servicebus.ServiceBusMessage;
import com.azure.messaging.servicebus.ServiceBusReceivedMessage;
import com.azure.messaging.servicebus.ServiceBusReceiverClient;
import com.azure.messaging.servicebus.ServiceBusSenderClient;
import com.azure.messaging.servicebus.ServiceBusTransactionContext;
import com.azure.messaging.servicebus.administration.models.CreateQueueOptions;
import com.azure.messaging.servicebus.models.CompleteOptions;
import java.nio.file.Path;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Commits and rollbacks, within one entity and across two. */
class TransactionsTest extends BusScenario {
    /** The clients of one builder share a connection, as those of a transaction must. */
    private final class Worker {
        final ServiceBusReceiverClient receiver;
        final ServiceBusSenderClient sender;

        Worker(ServiceBusClientBuilder builder, String from, String to) {
            receiver = closeLater(
                builder.receiver().maxAutoLockRenewDuration(Duration.ZERO).queueName(from).buildClient());
            sender = closeLater(builder.sender().queueName(to).buildClient());
        }

        /** Completes a message and sends its reply, in a transaction that is still open. */
        ServiceBusTransactionContext answer(ServiceBusReceivedMessage message) {
            ServiceBusTransactionContext transaction = sender.createTransaction();
            receiver.complete(message, new CompleteOptions().setTransactionContext(transaction));
            ServiceBusMessage reply = new ServiceBusMessage("re: " + body(message));
            sender.sendMessage(reply.setPartitionKey(message.getPartitionKey()), transaction);
            return transaction;
        }
    }

    @Test
    void aCommitMakesEveryStepInOneQueue() throws Exception {
        admin.createQueue("keyed", new CreateQueueOptions().setPartitioningEnabled(true));
        sender("keyed").sendMessage(new ServiceBusMessage("a").setPartitionKey("k"));
        Worker worker = new Worker(client(), "keyed", "keyed");

        ServiceBusTransactionContext transaction = worker.answer(receiveOne(worker.receiver));
        assertEquals(List.of("a"), stored("keyed"));
        worker.sender.commitTransaction(transaction);
        assertEquals(List.of("re: a"), stored("keyed"));
    }

    @Test
    void aRollbackMakesNoStepInOneQueue() throws Exception {
        send("orders", "a");
        Worker worker = new Worker(client(), "orders", "orders");

        worker.sender.rollbackTransaction(worker.answer(receiveOne(worker.receiver)));
        assertEquals(List.of("a"), stored("orders"));
    }

    @Test
    void onlyTheCommitCrossesToAnotherQueue() throws Exception {
        admin.createQueue("invoices");
        send("orders", "a", "b");
        Worker worker = new Worker(client().enableCrossEntityTransactions(), "orders", "invoices");

        worker.sender.rollbackTransaction(worker.answer(receiveOne(worker.receiver)));
        worker.sender.commitTransaction(worker.answer(receiveOne(worker.receiver)));
        worker.sender.sendMessage(new ServiceBusMessage("plain"));
        assertEquals(List.of("a"), stored("orders"));
        assertEquals(List.of("re: b", "plain"), stored("invoices"));
    }

    @Test
    void withoutTheOptionNoCommitSpansTwoQueues() throws Exception {
        admin.createQueue("invoices");
        send("orders", "a");
        Worker worker = new Worker(client(), "orders", "invoices");
        ServiceBusReceivedMessage order = receiveOne(worker.receiver);

        assertThrows(RuntimeException.class, () -> worker.sender.commitTransaction(worker.answer(order)));
        assertEquals(List.of("a"), stored("orders"));
        assertEquals(List.of(), stored("invoices"));
    }

    @Test
    void aScheduleWaitsForTheCommit() {
        ServiceBusSenderClient sender = sender("orders");
        ServiceBusTransactionContext transaction = sender.createTransaction();
        sender.scheduleMessage(new ServiceBusMessage("a"), OffsetDateTime.now().plusHours(1), transaction);
        assertEquals(List.of(), stored("orders"));
        sender.commitTransaction(transaction);
        assertEquals(List.of("a"), stored("orders"));
    }

    @Test
    void aKillLeavesEachCommitWholeOrAbsent(@TempDir Path data) throws Exception {
        server = serveWithKey("--data", data.toString());
        adminWith(SECRET).createQueue("orders");
        adminWith(SECRET).createQueue("invoices");
        List<String> orders = numbered("order", 400);
        sender("orders").sendMessages(orders.stream().map(ServiceBusMessage::new).toList());
        Set<String> committed = ConcurrentHashMap.newKeySet();

        for (int round = 1; round <= 3; round++) {
            List<Thread> workers = Stream.generate(() -> startWorker(committed)).limit(3).toList();
            int wanted = committed.size() + 25;
            waitUntil("commits are under way", () -> committed.size() >= wanted);
            server.kill();
            for (Thread worker : workers) {
                worker.interrupt();
                worker.join();
            }
            server = serveWithKey("--data", data.toString());

            List<String> answered = stored("invoices").stream().map(reply -> reply.substring(4)).toList();
            List<String> all = new ArrayList<>(answered);
            all.addAll(stored("orders"));
            assertEquals(orders, sorted(all));
            assertTrue(answered.containsAll(committed), "an acknowledged commit is missing");
        }
    }

    private Thread startWorker(Set<String> committed) {
        Worker worker = new Worker(client().enableCrossEntityTransactions(), "orders", "invoices");
        Thread thread = new Thread(() -> {
            try {
                while (true) {
                    ServiceBusReceivedMessage order = receiveOne(worker.receiver);
                    worker.sender.commitTransaction(worker.answer(order));
                    committed.add(body(order));
                }
            } catch (Exception ended) {
                // The server has been killed, or the test has interrupted the wait for it.
            }
        });
        thread.start();
        return thread;
    }
}
