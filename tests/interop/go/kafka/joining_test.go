package kafka

// These tests send JoinGroup themselves, to ask for what franz-go's consumer never does.

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func (b *broker) joinRequest() *kmsg.JoinGroupRequest {
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{b.topic}}
	request := kmsg.NewPtrJoinGroupRequest()
	request.Group = b.group
	request.ProtocolType = "consumer"
	request.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription.AppendTo(nil)}}
	request.RebalanceTimeoutMillis = 60_000
	request.SessionTimeoutMillis = 60_000
	return request
}

// join asks a second time if the broker's first answer only hands out an id.
func (b *broker) join(request *kmsg.JoinGroupRequest) error {
	b.t.Helper()
	response, err := request.RequestWith(b.ctx(), b.client)
	require.NoError(b.t, err)
	if response.ErrorCode == kerr.MemberIDRequired.Code {
		request.MemberID = response.MemberID
		return b.join(request)
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

func TestAMemberMayHaveNoRebalanceTimeout(t *testing.T) {
	b := start(t)
	request := b.joinRequest()
	request.RebalanceTimeoutMillis = 0
	require.NoError(t, b.join(request))
}

func TestKafkaConnectsWorkersCanFormAGroup(t *testing.T) {
	b := start(t)
	request := b.joinRequest()
	request.ProtocolType = "connect"
	require.NoError(t, b.join(request))
	require.Equal(t, "connect", b.describeGroup().ProtocolType)
}

func TestAMemberNeedsAnAssignorInCommon(t *testing.T) {
	b := start(t)
	require.NoError(t, b.join(b.joinRequest()))

	request := b.joinRequest()
	request.Protocols[0].Name = "roundrobin"
	require.ErrorIs(t, b.join(request), kerr.InconsistentGroupProtocol)
}

func TestAMemberCannotMakeUpItsID(t *testing.T) {
	b := start(t)
	request := b.joinRequest()
	request.MemberID = "stranger"
	require.ErrorIs(t, b.join(request), kerr.UnknownMemberID)
}

func TestASessionLastsAtLeastSixSeconds(t *testing.T) {
	b := start(t)
	request := b.joinRequest()
	request.SessionTimeoutMillis = 5999
	require.ErrorIs(t, b.join(request), kerr.InvalidSessionTimeout)
}

func TestOnEventHubsASessionLastsAtMostFiveMinutes(t *testing.T) {
	b := start(t)
	request := b.joinRequest()
	request.SessionTimeoutMillis = 450_000
	require.ErrorIs(t, b.join(request), expected[error]{eventHubs: kerr.InvalidSessionTimeout, apache: nil}.here())
}
