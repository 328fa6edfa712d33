package hearthbus;

import static hearthbus.Waiting.DEADLINE;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A finished command's exit status, and all that it printed. */
public record Outcome(int status, String output) {
    public static Outcome of(List<String> command) throws Exception {
        Path output = Files.createTempFile("hearthbus", ".out");
        Process process = new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(output.toFile())
            .start();
        try {
            boolean hasEnded = process.waitFor(DEADLINE.toSeconds(), TimeUnit.SECONDS);
            assertTrue(hasEnded, "the command did not end: " + Files.readString(output));
            return new Outcome(process.exitValue(), Files.readString(output));
        } finally {
            process.destroyForcibly();
            Files.delete(output);
        }
    }
}
