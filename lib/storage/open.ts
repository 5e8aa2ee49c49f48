import { localDisk } from './local.ts';
import { isLocal, parseLocation } from './location.ts';
import { copyFile, type Storage, type StorageSettings } from './storage.ts';

/** Shared, because each client looks for credentials anew and keeps its own connections. */
let s3: Promise<Storage> | undefined;
let azure: Promise<Storage> | undefined;

/** One storage that serves every kind of location. The clients for HDFS, S3 and Azure are loaded when first needed. */
export function openStorage(settings: StorageSettings = {}): Storage {
  let hdfs: Promise<Storage> | undefined;

  async function at(location: string): Promise<Storage> {
    switch (parseLocation(location).scheme) {
      case 'local':
        return localDisk;
      case 'hdfs':
        return (hdfs ??= import('./webhdfs/storage.ts').then(({ WebHdfsStorage }) => new WebHdfsStorage(settings)));
      case 's3':
        return (s3 ??= import('./s3/storage.ts').then(({ S3Storage }) => new S3Storage()));
      case 'azure':
        return (azure ??= import('./azure/storage.ts').then(({ AzureStorage }) => new AzureStorage()));
    }
  }

  const storage: Storage = {
    list: (folder) => (isLocal(folder) ? localDisk.list(folder) : at(folder).then((one) => one.list(folder))),
    stat: (location) => (isLocal(location) ? localDisk.stat(location) : at(location).then((one) => one.stat(location))),
    read: async (location, start, end) => (await at(location)).read(location, start, end),
    write: async (location, chunks, options) => (await at(location)).write(location, chunks, options),
    remove: async (location) => (await at(location)).remove(location),
    async move(from, to) {
      const backEnd = await at(from);
      if (backEnd === (await at(to))) return backEnd.move(from, to);
      await copyFile(storage, from, to);
      await backEnd.remove(from);
    },
    async copy(from, to) {
      const backEnd = await at(from);
      return backEnd === (await at(to)) ? backEnd.copy(from, to) : copyFile(storage, from, to);
    },
    publish: async (slot, version, staying) => (await at(slot.root)).publish(slot, version, staying),
  };
  return storage;
}
