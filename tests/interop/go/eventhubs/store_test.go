package eventhubs

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"
)

// store is a checkpoint store in memory, for one hub and one group. The SDK's own needs blobs.
type store struct {
	mutex       sync.Mutex
	ownerships  map[string]azeventhubs.Ownership
	checkpoints map[string]azeventhubs.Checkpoint
}

func newStore() *store {
	return &store{
		ownerships:  map[string]azeventhubs.Ownership{},
		checkpoints: map[string]azeventhubs.Checkpoint{},
	}
}

func (s *store) ClaimOwnership(_ context.Context, claims []azeventhubs.Ownership, _ *azeventhubs.ClaimOwnershipOptions) ([]azeventhubs.Ownership, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var granted []azeventhubs.Ownership
	for _, claim := range claims {
		// A claim loses if its maker has not seen the latest one.
		if etagOf(claim) != etagOf(s.ownerships[claim.PartitionID]) {
			continue
		}
		claim.ETag = new(azcore.ETag(rand.Text()))
		claim.LastModifiedTime = time.Now()
		s.ownerships[claim.PartitionID] = claim
		granted = append(granted, claim)
	}
	return granted, nil
}

func etagOf(ownership azeventhubs.Ownership) azcore.ETag {
	if ownership.ETag == nil {
		return ""
	}
	return *ownership.ETag
}

func (s *store) ListOwnership(context.Context, string, string, string, *azeventhubs.ListOwnershipOptions) ([]azeventhubs.Ownership, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Collect(maps.Values(s.ownerships)), nil
}

func (s *store) SetCheckpoint(_ context.Context, checkpoint azeventhubs.Checkpoint, _ *azeventhubs.SetCheckpointOptions) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.checkpoints[checkpoint.PartitionID] = checkpoint
	return nil
}

func (s *store) ListCheckpoints(context.Context, string, string, string, *azeventhubs.ListCheckpointsOptions) ([]azeventhubs.Checkpoint, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Collect(maps.Values(s.checkpoints)), nil
}
