// Decides which session stands for a message that forks have copied.
export interface FamilyMember {
  sessionKey: string;
  parentKey?: string;
  getCopyKeys(): Iterable<number>;
  editedKeys: ReadonlySet<number>;
}

/** Returns the key of the first ancestor of `member`, whose file may be gone. */
function findRootKey(member: FamilyMember, membersByKey: ReadonlyMap<string, FamilyMember>): string {
  const lineage = new Set([member.sessionKey]);
  for (let key = member.parentKey; key && !lineage.has(key); key = membersByKey.get(key)?.parentKey) lineage.add(key);
  return [...lineage].at(-1)!;
}

/**
 * Returns, for each member with relatives, the owner of every copy key in its family. The owner is the first of
 * `members` that has the message, except that one in which it was edited precedes the others.
 */
export function assignOwners(members: readonly FamilyMember[]): Map<string, Map<number, string>> {
  const membersByKey = new Map(members.map((member) => [member.sessionKey, member]));
  const ownersBySession = new Map<string, Map<number, string>>();
  for (const family of Map.groupBy(members, (member) => findRootKey(member, membersByKey)).values()) {
    if (family.length < 2) continue;
    const owners = new Map<number, string>();
    for (const { editedKeys, sessionKey } of family)
      for (const copyKey of editedKeys) owners.getOrInsert(copyKey, sessionKey);
    for (const member of family)
      for (const copyKey of member.getCopyKeys()) owners.getOrInsert(copyKey, member.sessionKey);
    for (const { sessionKey } of family) ownersBySession.set(sessionKey, owners);
  }
  return ownersBySession;
}
