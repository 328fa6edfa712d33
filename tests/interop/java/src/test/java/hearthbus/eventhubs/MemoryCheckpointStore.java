package hearthbus.eventhubs;

import com.azure.messaging.eventhubs.CheckpointStore;
import com.azure.messaging.eventhubs.models.Checkpoint;
import com.azure.messaging.eventhubs.models.PartitionOwnership;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** The owners and checkpoints of one hub's one consumer group. The SDK ships no such store. */
final class MemoryCheckpointStore implements CheckpointStore {
    private final Map<String, PartitionOwnership> owners = new HashMap<>();
    private final Map<String, Checkpoint> checkpoints = new HashMap<>();
    private int balancingRounds;

    /** A processor subscribes to one answer many times, and needs the present owners each time. */
    @Override
    public Flux<PartitionOwnership> listOwnership(String namespace, String hub, String group) {
        return Flux.defer(() -> Flux.fromIterable(beginRound()));
    }

    private synchronized List<PartitionOwnership> beginRound() {
        balancingRounds++;
        return List.copyOf(owners.values());
    }

    @Override
    public synchronized Flux<PartitionOwnership> claimOwnership(List<PartitionOwnership> claims) {
        List<PartitionOwnership> granted = new ArrayList<>();
        for (PartitionOwnership claim : claims) {
            PartitionOwnership current = owners.get(claim.getPartitionId());
            if (current == null || current.getETag().equals(claim.getETag())) {
                claim.setETag(UUID.randomUUID().toString());
                claim.setLastModifiedTime(System.currentTimeMillis());
                owners.put(claim.getPartitionId(), claim);
                granted.add(claim);
            }
        }
        return Flux.fromIterable(granted);
    }

    @Override
    public synchronized Flux<Checkpoint> listCheckpoints(String namespace, String hub, String group) {
        return Flux.fromIterable(List.copyOf(checkpoints.values()));
    }

    @Override
    public synchronized Mono<Void> updateCheckpoint(Checkpoint checkpoint) {
        checkpoints.put(checkpoint.getPartitionId(), checkpoint);
        return Mono.empty();
    }

    /** A processor lists the owners at the start of each round. */
    synchronized int balancingRounds() {
        return balancingRounds;
    }

    synchronized Set<String> claimedPartitions() {
        return Set.copyOf(owners.keySet());
    }
}
