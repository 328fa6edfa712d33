import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Set;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.api.core.SimpleString;
import org.apache.activemq.artemis.core.config.Configuration;
import org.apache.activemq.artemis.core.config.impl.ConfigurationImpl;
import org.apache.activemq.artemis.core.security.CheckType;
import org.apache.activemq.artemis.core.security.Role;
import org.apache.activemq.artemis.core.server.ActiveMQServer;
import org.apache.activemq.artemis.core.server.ActiveMQServers;
import org.apache.activemq.artemis.core.settings.impl.AddressSettings;
import org.apache.activemq.artemis.spi.core.security.ActiveMQSecurityManager;

/** ActiveMQ Artemis in memory, on loopback. It prints its address, and runs until its input ends. */
final class Broker implements ActiveMQSecurityManager {
  public static void main(String[] arguments) throws Exception {
    String address = "127.0.0.1:" + freePort();
    AddressSettings queues =
        new AddressSettings()
            .setDefaultAddressRoutingType(RoutingType.ANYCAST)
            .setDeadLetterAddress(SimpleString.of("dead"));
    Configuration configuration =
        new ConfigurationImpl()
            .setPersistenceEnabled(false)
            .setJMXManagementEnabled(false)
            .addAcceptorConfiguration("amqp", "tcp://" + address + "?protocols=AMQP")
            .addAddressSetting("#", queues)
            .addQueueConfiguration(QueueConfiguration.of("dead").setRoutingType(RoutingType.ANYCAST));
    ActiveMQServer server = ActiveMQServers.newActiveMQServer(configuration, null, new Broker());
    server.start();
    System.out.println(address);
    System.in.transferTo(OutputStream.nullOutputStream());
    server.stop();
  }

  private static int freePort() throws Exception {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }

  @Override
  public boolean validateUser(String user, String password) {
    return "root".equals(user) && "secret".equals(password);
  }

  @Override
  public boolean validateUserAndRole(String user, String password, Set<Role> roles, CheckType type) {
    return validateUser(user, password);
  }
}
