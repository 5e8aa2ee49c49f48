import {
  Client,
  Connection,
  type ConnectionOptions,
  defaultGrpcRetryOptions,
  makeGrpcRetryInterceptor,
} from '@temporalio/client';
import { allInOrder } from '../lib/core/collections.ts';
import { FerryError, messageOf } from '../lib/core/errors.ts';
import { proxyFor, type Tunnel } from '../lib/core/proxy.ts';
import { searchKeys } from '../workflows/names.ts';
import type { TemporalConfig } from './temporal-config.ts';

/** The address of a local stack is `USER:PASSWORD@HOST:PORT`: a door that tunnels to Temporal for those who log in. */
export function routeTo(whole = 'localhost:7233'): { address: string; tunnel?: Tunnel } {
  const [, username, password, door] = /^(\w+):(\w+)@(.+)$/.exec(whole) ?? [];
  if (door) return { address: door, tunnel: { address: door, login: { username, password } } };
  const address = /:\d+$/.test(whole) ? whole : `${whole}:7233`;
  return { address, tunnel: proxyFor(address) };
}

type Interceptor = NonNullable<ConnectionOptions['interceptors']>[number];

/** The SDK retries a call from a timer. If the connection has been closed by then, gRPC throws and the process crashes. */
const unlessClosed: Interceptor = (options, nextCall) => {
  try {
    return nextCall(options) as ReturnType<Interceptor>;
  } catch (error) {
    if (!messageOf(error).includes('shut down')) throw error;
    return new Proxy({} as ReturnType<Interceptor>, { get: () => () => {} });
  }
};
const interceptors = [makeGrpcRetryInterceptor(defaultGrpcRetryOptions()), unlessClosed];

export async function connectTemporal({ connectionOptions, namespace = 'default' }: TemporalConfig): Promise<Client> {
  const { address, tunnel } = routeTo(connectionOptions.address);
  const login = tunnel?.login;
  const channelArgs = {
    // gRPC's own rules for proxies take in loopback, and the worker's connection has none.
    'grpc.enable_http_proxy': 0,
    ...(tunnel && { 'grpc.http_connect_target': `dns:${address}`, 'grpc.default_authority': address }),
    ...(login && { 'grpc.http_connect_creds': `${login.username}:${login.password}` }),
  };
  let connection: Connection | undefined;
  try {
    connection = await Connection.connect({
      ...connectionOptions,
      address: tunnel?.address ?? address,
      channelArgs,
      interceptors,
    });
    await allInOrder<unknown>([
      connection.workflowService.describeNamespace({ namespace }),
      refuseOldServer(connection, address),
    ]);
    return new Client({ connection, namespace });
  } catch (error) {
    await connection?.close();
    if (error instanceof FerryError) throw error;
    const through = tunnel && tunnel.address !== address ? `, through the proxy ${tunnel.address}` : '';
    const message = `Cannot use Temporal at ${address}${through}: ${messageOf(error)}`;
    const remedy =
      'Check that it is running, and that TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE and the TLS variables are right.';
    throw new FerryError('server-unavailable', message, remedy);
  }
}

/** A run is known by its `firstRunId`, which came with 1.25. A server that does not tell its version is let through. */
async function refuseOldServer({ workflowService }: Connection, address: string): Promise<void> {
  const info = await workflowService.getSystemInfo({}).catch(() => undefined);
  const [version, minor] = /^1\.(\d+)/.exec(info?.serverVersion ?? '') ?? [];
  if (!version || Number(minor) >= 25) return;
  const message = `Temporal at ${address} is version ${version}, and sasferry needs 1.25 or later.`;
  throw new FerryError('setup-needed', message, 'Upgrade that server, or name a newer one in TEMPORAL_ADDRESS.');
}

/** Registers our search attributes where that is allowed, and says whether workflows may use them. */
export async function ensureSearchAttributes(client: Client): Promise<boolean> {
  const { namespace } = client.options;
  const names = Object.values(searchKeys).map(({ name }) => name);
  const areKnown = () =>
    client.workflow.count(names.map((name) => `${name} = ''`).join(' AND ')).then(
      () => true,
      () => false,
    );
  if (await areKnown()) return true;
  const keyword = 2;
  const searchAttributes = Object.fromEntries(names.map((name) => [name, keyword]));
  // On Temporal Cloud only the account's administrator may add them. Runs work without.
  await (client.connection as Connection).operatorService
    .addSearchAttributes({ namespace, searchAttributes })
    .catch(() => {});
  return areKnown();
}
