package kafka

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"hearthbus/interop/harness"
)

// newMember joins the group in the background, and commits only when it is told to.
func (b *broker) newMember(options ...kgo.Opt) *kgo.Client {
	b.t.Helper()
	usual := []kgo.Opt{kgo.ConsumerGroup(b.group), kgo.ConsumeTopics(b.topic), kgo.DisableAutoCommit()}
	return b.newClient(append(usual, options...)...)
}

// commitOne has a new member read and commit one record, and returns that member.
func (b *broker) commitOne() *kgo.Client {
	b.t.Helper()
	member := b.newMember()
	require.NoError(b.t, member.CommitRecords(b.ctx(), b.poll(member, 1)...))
	return member
}

func (b *broker) describeGroup() kadm.DescribedGroup {
	b.t.Helper()
	groups, err := b.admin.DescribeGroups(b.ctx(), b.group)
	require.NoError(b.t, err)
	return groups[b.group]
}

func (b *broker) isGroupListed() bool {
	b.t.Helper()
	groups, err := b.admin.ListGroups(b.ctx())
	require.NoError(b.t, err)
	return slices.Contains(groups.Groups(), b.group)
}

// waitForShares waits until the group is stable, and its members have so many partitions each.
func (b *broker) waitForShares(wanted ...int) {
	b.t.Helper()
	harness.WaitUntil(b.t, "the partitions are shared", func() bool {
		group := b.describeGroup()
		var shares []int
		for _, member := range group.Members {
			if assigned, ok := member.Assigned.AsConsumer(); ok && len(assigned.Topics) > 0 {
				shares = append(shares, len(assigned.Topics[0].Partitions))
			}
		}
		return group.State == "Stable" && slices.Equal(wanted, shares)
	})
}

func TestTwoMembersShareATopic(t *testing.T) {
	for _, balancer := range []kgo.GroupBalancer{kgo.CooperativeStickyBalancer(), kgo.RangeBalancer()} {
		t.Run(balancer.ProtocolName(), func(t *testing.T) {
			b := startWithTopic(t, 2)
			first := b.newMember(kgo.Balancers(balancer))
			b.waitForShares(2)
			second := b.newMember(kgo.Balancers(balancer))
			b.waitForShares(1, 1)

			b.produce(&kgo.Record{Partition: 0, Value: []byte("a")}, &kgo.Record{Partition: 1, Value: []byte("b")})
			read := append(b.poll(first, 1), b.poll(second, 1)...)
			require.ElementsMatch(t, []string{"a", "b"}, values(read))
		})
	}
}

func TestAMemberThatLeavesHandsOverItsPartitions(t *testing.T) {
	b := startWithTopic(t, 2)
	leaver := b.newMember()
	b.newMember(kgo.ClientID("stayer"))
	b.waitForShares(1, 1)

	leaver.Close()
	b.waitForShares(2)
	require.Equal(t, "stayer", b.describeGroup().Members[0].ClientID)
}

func TestANewMemberResumesAfterTheCommit(t *testing.T) {
	b := startWithTopic(t, 1)
	b.produce(kgo.StringRecord("first"), kgo.StringRecord("second"))
	b.commitOne().Close()
	require.Equal(t, []string{"second"}, values(b.poll(b.newMember(), 1)))
}

func TestAStaticMemberReturnsWithoutARebalance(t *testing.T) {
	b := startWithTopic(t, 1)
	b.produce(kgo.StringRecord("click"))
	generationOfARun := func() int32 {
		member := b.newMember(kgo.InstanceID("report-1"), kgo.Balancers(kgo.RangeBalancer()))
		defer member.Close()
		b.poll(member, 1)
		_, generation := member.GroupMetadata()
		return generation
	}
	first := generationOfARun()
	require.Equal(t, first, generationOfARun())
}

func TestTheLagIsWhatIsNotCommitted(t *testing.T) {
	b := startWithTopic(t, 1)
	b.produce(kgo.StringRecord("first"), kgo.StringRecord("second"), kgo.StringRecord("third"))
	b.commitOne()

	lags, err := b.admin.Lag(b.ctx(), b.group)
	require.NoError(t, err)
	require.NoError(t, lags.Error())
	require.EqualValues(t, 2, lags[b.group].Lag.Total())
}

func TestEventHubsHidesAGroupWithoutMembers(t *testing.T) {
	b := startWithTopic(t, 1)
	b.produce(kgo.StringRecord("click"))
	member := b.commitOne()
	require.True(t, b.isGroupListed())

	member.Close()
	require.Equal(t, expected[string]{eventHubs: "Dead", apache: "Empty"}.here(), b.describeGroup().State)
	require.Equal(t, expected[bool]{eventHubs: false, apache: true}.here(), b.isGroupListed())
}

func TestAMissingGroupIsDeadAndOfNoType(t *testing.T) {
	group := start(t).describeGroup()
	require.Equal(t, "Dead", group.State)
	require.Empty(t, group.ProtocolType)
}

func TestDeletingAGroupDeletesItsCommits(t *testing.T) {
	b := startWithTopic(t, 1)
	b.produce(kgo.StringRecord("first"), kgo.StringRecord("second"))
	b.commitOne().Close()

	_, err := b.admin.DeleteGroup(b.ctx(), b.group)
	require.NoError(t, err)
	require.Equal(t, []string{"first"}, values(b.poll(b.newMember(), 1)))
}

func TestAGroupWithMembersCannotBeDeleted(t *testing.T) {
	b := startWithTopic(t, 1)
	b.newMember()
	b.waitForShares(1)

	_, err := b.admin.DeleteGroup(b.ctx(), b.group)
	require.ErrorIs(t, err, kerr.NonEmptyGroup)
}

func TestAMissingGroupCannotBeDeleted(t *testing.T) {
	b := start(t)
	_, err := b.admin.DeleteGroup(b.ctx(), b.group)
	require.ErrorIs(t, err, kerr.GroupIDNotFound)
}

func TestAnOutsiderCannotCommitWhileTheGroupHasMembers(t *testing.T) {
	b := startWithTopic(t, 1)
	b.newMember()
	b.waitForShares(1)

	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: b.topic, At: 1, LeaderEpoch: -1})
	require.ErrorIs(t, b.admin.CommitAllOffsets(b.ctx(), b.group, offsets), kerr.UnknownMemberID)
}
