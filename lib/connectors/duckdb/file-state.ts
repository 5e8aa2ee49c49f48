import { localDisk } from '../../storage/local.ts';
import type { Entry } from '../../storage/storage.ts';
import { logOf } from './attach.ts';

/** What the file system tells of a database file and its log. */
export interface FileState {
  size: number;
  hasLog: boolean;
  inode?: Entry['inode'];
  /** By `markOfContent`. */
  content?: string;
  hasFineTimes: boolean;
  revision: string;
}

export async function stateOf(path: string): Promise<FileState> {
  const [file, log] = await Promise.all([localDisk.stat(path), localDisk.stat(logOf(path))]);
  return {
    size: file?.size ?? 0,
    hasLog: log !== undefined,
    inode: file?.inode,
    content: file && markOfContent(file),
    hasFineTimes: file !== undefined && file.modified % 1000 !== 0,
    revision: `${file?.inode} ${file?.revision} ${log?.revision}`,
  };
}

/** Unlike a revision, it outlasts a rename. */
export function markOfContent({ inode, size, modified }: Entry): string {
  return `${inode} ${size} ${modified}`;
}
