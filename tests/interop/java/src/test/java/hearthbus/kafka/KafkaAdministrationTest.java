package hearthbus.kafka;

import static hearthbus.Waiting.waitUntil;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.DescribeClusterResult;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.InvalidPartitionsException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.junit.jupiter.api.Test;

/** The admin client's calls on topics and on the cluster. */
class KafkaAdministrationTest extends KafkaScenario {
    @Test
    void theClusterIsOneBrokerAtTheBootstrapAddress() throws Exception {
        DescribeClusterResult cluster = admin.describeCluster();

        Node controller = cluster.controller().get();
        assertEquals(List.of(controller), List.copyOf(cluster.nodes().get()));
        assertEquals(bootstrap, controller.host() + ":" + controller.port());
        assertFalse(cluster.clusterId().get().isEmpty());
    }

    @Test
    void eachPartitionHasALeaderThatIsInSync() throws Exception {
        List<TopicPartitionInfo> partitions = describe(topic).partitions();

        assertEquals(List.of(0, 1), partitions.stream().map(TopicPartitionInfo::partition).toList());
        for (TopicPartitionInfo partition : partitions) {
            assertEquals(List.of(partition.leader()), partition.isr());
        }
    }

    @Test
    void aTopicKeepsItsRetention() throws Exception {
        assertEquals("7200000", createWith(Map.of("retention.ms", "7200000")).get("retention.ms").value());
    }

    /** Kafka Streams gives its own topics settings like these. */
    @Test
    void settingsOfABrokersStorageAreAccepted() throws Exception {
        Config config =
            createWith(Map.of("cleanup.policy", "compact", "segment.bytes", "52428800", "min.insync.replicas", "1"));

        assertEquals("compact", config.get("cleanup.policy").value());
    }

    @Test
    void aTopicsNameCannotBeUsedTwice() {
        assertFailsWith(TopicExistsException.class, () -> create(new NewTopic(topic, 2, (short) 1)));
    }

    @Test
    void anIllegalNameIsRefused() {
        assertFailsWith(InvalidTopicException.class, () -> create(new NewTopic("no spaces", 1, (short) 1)));
    }

    @Test
    void aTopicGrows() throws Exception {
        growTo(3);
        sendTo(new TopicPartition(topic, 2), "a");

        assertEquals(1, offset(new TopicPartition(topic, 2), OffsetSpec.latest()));
    }

    @Test
    void aTopicNeverShrinks() {
        assertFailsWith(InvalidPartitionsException.class, () -> growTo(1));
    }

    @Test
    void aDeletedTopicIsUnknown() throws Exception {
        admin.deleteTopics(List.of(topic)).all().get();
        waitUntil("the topic is not listed", () -> !topicNames().contains(topic));

        assertFailsWith(UnknownTopicOrPartitionException.class, () -> describe(topic));
    }

    @Test
    void aPartitionsEndsAreListed() throws Exception {
        sendTo(first, "a", "b");

        assertEquals(0, offset(first, OffsetSpec.earliest()));
        assertEquals(2, offset(first, OffsetSpec.latest()));
    }

    private Config createWith(Map<String, String> settings) throws Exception {
        String name = topic + "-configured";
        create(new NewTopic(name, 1, (short) 1).configs(settings));
        ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, name);
        return admin.describeConfigs(List.of(resource)).all().get().get(resource);
    }

    private long offset(TopicPartition partition, OffsetSpec which) throws Exception {
        return admin.listOffsets(Map.of(partition, which)).partitionResult(partition).get().offset();
    }
}
