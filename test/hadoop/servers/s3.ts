import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { installCondaProgram } from '../../../infra/install/conda.ts';
import { freePort, loopback } from '../../../infra/stack/ports.ts';
import { superviseServer } from '../../../infra/stack/supervised-server.ts';

export function installS3(say) {
  return installCondaProgram({ program: 'rclone', package: 'rclone', version: '1.73.3' }, say);
}

/** rclone's S3 server with one bucket. `env` is all that a client needs, and keeps it from looking anywhere else. */
export async function startS3(command, folder, started, flags = []) {
  const bucket = 'estate';
  mkdirSync(join(folder, 'buckets', bucket), { recursive: true });
  const address = `${loopback}:${await freePort()}`;
  const args = [
    '--config',
    '/dev/null',
    'serve',
    's3',
    '--addr',
    address,
    '--auth-key',
    'testkey,testsecret',
    // A folder that it reads again during an upload keeps the size that the file had just then.
    '--dir-cache-time',
    '1h',
    ...flags,
    'buckets',
  ];
  const env = { PATH: process.env.PATH, HOME: folder };
  started(await superviseServer({ name: 'S3', command, args, env, folder, readyPattern: /Starting s3 server/ }));
  return {
    root: `s3://${bucket}`,
    folder: join(folder, 'buckets', bucket),
    env: {
      AWS_ENDPOINT_URL: `http://${address}`,
      AWS_ENDPOINT_URL_S3: `http://${address}`,
      AWS_ACCESS_KEY_ID: 'testkey',
      AWS_SECRET_ACCESS_KEY: 'testsecret',
      AWS_REGION: 'us-east-1',
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    },
  };
}
