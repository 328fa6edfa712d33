package hearthbus;

import static org.junit.jupiter.api.Assertions.fail;

import java.time.Duration;
import java.util.concurrent.Callable;

/** Waits for conditions, so that no test depends on the machine's speed. */
public final class Waiting {
    /** Only a test that fails waits this long. */
    public static final Duration DEADLINE = Duration.ofSeconds(60);

    private Waiting() {}

    public static void waitUntil(String what, Callable<Boolean> condition) throws Exception {
        long start = System.nanoTime();
        while (!condition.call()) {
            if (System.nanoTime() - start > DEADLINE.toNanos()) {
                fail("gave up waiting until " + what);
            }
            Thread.sleep(20);
        }
    }
}
