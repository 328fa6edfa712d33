package hearthbus.kafka;

import static hearthbus.Waiting.waitUntil;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import hearthbus.Outcome;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.tools.TopicCommand;
import org.junit.jupiter.api.Test;

/** Kafka's own {@code kafka-topics}. It ends its JVM, so it runs in one of its own. */
class KafkaTopicsToolTest extends KafkaScenario {
    @Test
    void alterAddsPartitions() throws Exception {
        Outcome outcome = kafkaTopics("--alter", "--topic", topic, "--partitions", "4");

        assertEquals(0, outcome.status(), outcome.output());
        waitForPartitions(topic, 4);
    }

    @Test
    void alterCannotRemovePartitions() throws Exception {
        Outcome outcome = kafkaTopics("--alter", "--topic", topic, "--partitions", "1");

        assertEquals(1, outcome.status(), outcome.output());
        assertEquals(2, describe(topic).partitions().size());
    }

    @Test
    void describeShowsThePartitions() throws Exception {
        Outcome outcome = kafkaTopics("--describe", "--topic", topic);

        assertEquals(0, outcome.status(), outcome.output());
        assertTrue(outcome.output().contains("PartitionCount: 2"), outcome.output());
    }

    @Test
    void createNeedsOnlyAName() throws Exception {
        String name = topic + "-new";
        Outcome outcome = kafkaTopics("--create", "--topic", name);

        assertEquals(0, outcome.status(), outcome.output());
        waitUntil("the topic is listed", () -> topicNames().contains(name));
    }

    private Outcome kafkaTopics(String... arguments) throws Exception {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        List<String> command = new ArrayList<>(List.of(java, "-XX:TieredStopAtLevel=1"));
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), TopicCommand.class.getName()));
        command.addAll(List.of("--bootstrap-server", bootstrap));
        command.addAll(List.of(arguments));
        return Outcome.of(command);
    }
}
