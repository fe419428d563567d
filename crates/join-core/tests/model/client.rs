//! Writes a numbered key at every moment, through any API server that is ready.

use crate::etcd::Store;
use crate::world::World;

#[derive(Clone, Default)]
pub struct Client {
    /// For each key, the cluster that acknowledged it, unless the key has been given up since.
    acknowledged: Vec<Option<u32>>,
    /// The clusters up to this one are to be replaced by the backup.
    pub replaced_up_to: u32,
}

impl World {
    pub fn write_next_key(&mut self) {
        let (key, count) = (self.client.acknowledged.len(), self.machines.len());
        let mut in_turn = self.ids().map(|id| (id + key) % count);
        if let Some(id) = in_turn.find(|id| self.serves(*id)) {
            self.replicate(id, |store| store.put(key as u32));
            self.client.acknowledged.push(self[id].disk.data.as_ref().map(|data| data.cluster));
        }
    }

    /// Those whose last copy a fault has just destroyed.
    pub fn give_up_lost_keys(&mut self) {
        for (key, owed) in (0..).zip(&mut self.client.acknowledged) {
            let mut copies = self.machines.iter().flat_map(|machine| &machine.disk.data);
            *owed = owed.filter(|_| copies.any(|copy| copy.store.has_key(key)));
        }
    }

    pub fn first_missing_key(&self, store: &Store) -> Option<u32> {
        let backed_up = self.backup.as_ref().and_then(|backup| backup.data.as_ref());
        let is_owed = |key, cluster| {
            cluster > self.client.replaced_up_to || backed_up.is_some_and(|it| it.store.has_key(key))
        };
        let mut all = (0..).zip(&self.client.acknowledged);
        all.find(|(key, by)| by.is_some_and(|by| is_owed(*key, by)) && !store.has_key(*key))
            .map(|(key, _)| key)
    }

    pub fn acknowledged_writes(&self) -> usize {
        self.client.acknowledged.len()
    }
}
