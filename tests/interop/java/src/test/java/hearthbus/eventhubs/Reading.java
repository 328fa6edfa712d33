package hearthbus.eventhubs;

import static hearthbus.Waiting.waitUntil;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;

import com.azure.core.amqp.exception.AmqpException;
import com.azure.messaging.eventhubs.models.PartitionEvent;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;

/** Gathers a consumer's events in the background. */
final class Reading implements AutoCloseable {
    private final List<PartitionEvent> events = new CopyOnWriteArrayList<>();
    private final CompletableFuture<Throwable> failure = new CompletableFuture<>();
    private final Disposable subscription;

    Reading(Flux<PartitionEvent> source) {
        subscription = source.subscribe(events::add, failure::complete);
    }

    /** Waits for at least that many events, and gives all that have arrived. */
    List<PartitionEvent> events(int count) throws Exception {
        waitUntil(count + " events have arrived", () -> {
            if (failure.isDone()) {
                throw new AssertionError("the reader failed", failure.get());
            }
            return events.size() >= count;
        });
        return List.copyOf(events);
    }

    List<String> bodies(int count) throws Exception {
        return events(count).stream().map(HubScenario::body).toList();
    }

    boolean isEmpty() {
        return events.isEmpty();
    }

    AmqpException refusal() throws Exception {
        waitUntil("the reader fails", failure::isDone);
        return assertInstanceOf(AmqpException.class, failure.get());
    }

    @Override
    public void close() {
        subscription.dispose();
    }
}
