param namespaceName string
param regions array
@secure()
param password string

resource bus 'Microsoft.ServiceBus/namespaces@2021-11-01' existing = {
  name: namespaceName
}

resource topic 'Microsoft.ServiceBus/namespaces/topics@2021-11-01' = {
  parent: bus
  name: 'events'
}

resource subscriptions 'Microsoft.ServiceBus/namespaces/topics/subscriptions@2021-11-01' = [for region in regions: {
  parent: topic
  name: toLower(region)
}]

resource rules 'Microsoft.ServiceBus/namespaces/topics/subscriptions/rules@2021-11-01' = [for (region, i) in regions: {
  parent: subscriptions[i]
  name: 'region'
  properties: {
    filterType: 'SqlFilter'
    sqlFilter: { sqlExpression: '[region] = \'${region}\' OR [region] = [home]' }
  }
}]

resource secret 'Microsoft.KeyVault/vaults/secrets@2023-02-01' = {
  name: 'vault/database'
  properties: { value: password }
}

output topicName string = topic.name
