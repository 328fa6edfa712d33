package hearthbus.kafka;

import static hearthbus.Waiting.waitUntil;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.admin.ConsumerGroupDescription;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.admin.ListGroupsOptions;
import org.apache.kafka.clients.admin.MemberDescription;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.RangeAssignor;
import org.apache.kafka.common.GroupState;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.FencedInstanceIdException;
import org.apache.kafka.common.errors.GroupNotEmptyException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Consumer groups and their commits, as their members and an administrator see them. */
class KafkaGroupsTest extends KafkaScenario {
    @Test
    void aNewMemberGoesOnFromTheCommit() throws Exception {
        sendTo(first, "a", "b");
        KafkaConsumer<String, String> leaving = member(Map.of());
        poll(leaving, 2);
        leaving.commitSync();
        leaving.close();

        sendTo(first, "c");
        assertEquals(List.of("c"), values(poll(member(Map.of()), 1)));
    }

    @Test
    void aCommitKeepsItsMetadata() {
        KafkaConsumer<String, String> reader = reader();
        reader.commitSync(Map.of(first, new OffsetAndMetadata(0, "a note")));

        Map<TopicPartition, OffsetAndMetadata> commits = reader.committed(Set.of(first, second));
        assertEquals("a note", commits.get(first).metadata());
        assertNull(commits.get(second));
    }

    @ParameterizedTest
    @ValueSource(classes = {RangeAssignor.class, CooperativeStickyAssignor.class})
    void twoMembersShareAGrowingTopic(Class<?> assignor) throws Exception {
        Map<String, Object> settings =
            Map.of("partition.assignment.strategy", assignor.getName(), "metadata.max.age.ms", 500);
        List<KafkaConsumer<String, String>> members = List.of(member(settings), member(settings));
        waitUntilEachOwns(1, members);

        growTo(4);
        waitUntilEachOwns(2, members);
        Set<TopicPartition> owned = new HashSet<>(members.get(0).assignment());
        owned.addAll(members.get(1).assignment());
        assertEquals(4, owned.size());
    }

    @Test
    void aMemberTakesOverFromOneThatLeaves() throws Exception {
        KafkaConsumer<String, String> staying = member(Map.of());
        KafkaConsumer<String, String> leaving = member(Map.of());
        waitUntilEachOwns(1, List.of(staying, leaving));
        leaving.close();
        // Nothing is committed, so a record that was read before the rebalance would be read again.
        waitUntilEachOwns(2, List.of(staying));

        sendTo(first, "a");
        sendTo(second, "b");
        assertEquals(List.of("a", "b"), sorted(values(poll(staying, 2))));
    }

    @Test
    void aStaticMemberFencesItsOlderSelf() throws Exception {
        Map<String, Object> settings = Map.of("group.instance.id", "till-1");
        KafkaConsumer<String, String> older = member(settings);
        waitUntilEachOwns(2, List.of(older));
        waitUntilEachOwns(2, List.of(member(settings)));

        assertFailsWith(FencedInstanceIdException.class, () -> poll(older, 1));
    }

    @Test
    void aGroupIsListedAndDescribed() throws Exception {
        waitUntilEachOwns(2, List.of(member(Map.of("client.id", "till"))));

        Collection<GroupListing> groups = admin.listGroups().all().get();
        assertTrue(groups.stream().anyMatch(listed -> listed.groupId().equals(group)));
        ConsumerGroupDescription description = admin.describeConsumerGroups(List.of(group)).all().get().get(group);
        assertEquals(GroupState.STABLE, description.groupState());
        MemberDescription member = description.members().iterator().next();
        assertEquals("till", member.clientId());
        assertEquals(Set.of(first, second), member.assignment().topicPartitions());
    }

    /** This is the call behind {@code kafka-consumer-groups --list}. It filters by the group's type. */
    @Test
    void aGroupIsListedAmongTheConsumerGroups() throws Exception {
        waitUntilEachOwns(2, List.of(member(Map.of())));

        Collection<GroupListing> groups = admin.listGroups(ListGroupsOptions.forConsumerGroups()).all().get();
        assertTrue(groups.stream().anyMatch(listed -> listed.groupId().equals(group)));
    }

    @Test
    void anAdministratorMovesAGroupsCommit() throws Exception {
        sendTo(first, "a", "b", "c");
        admin.alterConsumerGroupOffsets(group, Map.of(first, new OffsetAndMetadata(2))).all().get();

        assertEquals(2, commits().get(first).offset());
        assertEquals(List.of("c"), values(poll(member(Map.of()), 1)));
    }

    @Test
    void deletingAGroupDeletesItsCommits() throws Exception {
        reader().commitSync(Map.of(first, new OffsetAndMetadata(0)));
        assertEquals(Set.of(first), commits().keySet());

        admin.deleteConsumerGroups(List.of(group)).all().get();
        assertEquals(Map.of(), commits());
    }

    @Test
    void aGroupWithAMemberCannotBeDeleted() throws Exception {
        waitUntilEachOwns(2, List.of(member(Map.of())));

        assertFailsWith(GroupNotEmptyException.class, () -> admin.deleteConsumerGroups(List.of(group)).all().get());
    }

    private KafkaConsumer<String, String> member(Map<String, Object> settings) {
        KafkaConsumer<String, String> consumer = consumer(settings);
        consumer.subscribe(List.of(topic));
        return consumer;
    }

    private Map<TopicPartition, OffsetAndMetadata> commits() throws Exception {
        return admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get();
    }

    /** A member takes part in a rebalance only while it is polled, so this polls each in turn. */
    private static void waitUntilEachOwns(int count, List<KafkaConsumer<String, String>> members) throws Exception {
        waitUntil("each member owns " + count + " partitions", () -> {
            members.forEach(member -> member.poll(Duration.ofMillis(50)));
            return members.stream().allMatch(member -> member.assignment().size() == count);
        });
    }
}
