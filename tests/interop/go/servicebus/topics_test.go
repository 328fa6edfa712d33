package servicebus

import (
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"
	"github.com/stretchr/testify/require"
)

// startWithRule starts a server whose subscription "sales/audit" has only the rule "chosen".
func startWithRule(t *testing.T, filter admin.RuleFilter, action admin.RuleAction) *bus {
	t.Helper()
	b := start(t)
	b.createTopic("sales", "audit")
	_, err := b.admin.DeleteRule(b.ctx(), "sales", "audit", "$Default", nil)
	require.NoError(t, err)
	rule := &admin.CreateRuleOptions{Name: new("chosen"), Filter: filter, Action: action}
	_, err = b.admin.CreateRule(b.ctx(), "sales", "audit", rule)
	require.NoError(t, err)
	return b
}

func sale(body string, amount int64) *azservicebus.Message {
	return &azservicebus.Message{Body: []byte(body), ApplicationProperties: map[string]any{"amount": amount}}
}

func (b *bus) audited() []string {
	b.t.Helper()
	return bodies(b.peek(b.subscriber("sales", "audit")))
}

func TestEverySubscriptionGetsACopy(t *testing.T) {
	b := start(t)
	b.createTopic("sales", "audit", "billing")
	b.send("sales", text("2 lamps"))

	require.Equal(t, "2 lamps", string(b.receiveOne(b.subscriber("sales", "audit")).Body))
	require.Equal(t, "2 lamps", string(b.receiveOne(b.subscriber("sales", "billing")).Body))
}

func TestASQLFilterUsesItsParameters(t *testing.T) {
	filter := &admin.SQLFilter{Expression: "amount > @least", Parameters: map[string]any{"@least": 100}}
	b := startWithRule(t, filter, nil)
	b.send("sales", sale("small", 100), sale("large", 101))
	require.Equal(t, []string{"large"}, b.audited())
}

func TestACorrelationFilterMatchesANumber(t *testing.T) {
	filter := &admin.CorrelationFilter{ApplicationProperties: map[string]any{"amount": int64(2)}}
	b := startWithRule(t, filter, nil)
	b.send("sales", sale("one", 1), sale("two", 2))
	require.Equal(t, []string{"two"}, b.audited())
}

func TestAnActionChangesTheCopy(t *testing.T) {
	b := startWithRule(t, &admin.TrueFilter{}, &admin.SQLAction{Expression: "SET amount = amount * 2"})
	b.send("sales", sale("2 lamps", 21))

	received := b.receiveOne(b.subscriber("sales", "audit"))
	require.EqualValues(t, 42, received.ApplicationProperties["amount"])
}

func TestARuleCanBeUpdated(t *testing.T) {
	b := startWithRule(t, &admin.FalseFilter{}, nil)
	b.send("sales", text("before"))
	rule := admin.RuleProperties{Name: "chosen", Filter: &admin.TrueFilter{}}
	_, err := b.admin.UpdateRule(b.ctx(), "sales", "audit", rule)
	require.NoError(t, err)

	b.send("sales", text("after"))
	require.Equal(t, []string{"after"}, b.audited())
}

func TestARuleIsListedAsItWasWritten(t *testing.T) {
	filter := &admin.CorrelationFilter{
		Subject: new("new order"),
		ApplicationProperties: map[string]any{
			"amount": int64(2),
			"due":    time.Date(2030, 1, 2, 3, 4, 5, 123_456_700, time.UTC),
			"paid":   true,
			"region": "eu",
			"weight": 1.5,
		},
	}
	action := &admin.SQLAction{Expression: "SET clerk = @name", Parameters: map[string]any{"@name": "ada"}}
	b := startWithRule(t, filter, action)

	listed := pages(t, b.admin.NewListRulesPager("sales", "audit", nil))
	require.Equal(t, []admin.RuleProperties{{Name: "chosen", Filter: filter, Action: action}}, listed[0].Rules)
}

func TestASubscriptionForwardsToAQueue(t *testing.T) {
	b := startWithQueue(t, admin.QueueProperties{})
	b.createTopic("sales")
	properties := &admin.SubscriptionProperties{ForwardTo: new("orders")}
	options := &admin.CreateSubscriptionOptions{Properties: properties}
	_, err := b.admin.CreateSubscription(b.ctx(), "sales", "audit", options)
	require.NoError(t, err)

	b.send("sales", text("2 lamps"))
	require.Equal(t, "2 lamps", string(b.receiveOne(b.receiver("orders", nil)).Body))
}
