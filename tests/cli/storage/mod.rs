//! Keeping the data: through crashes, failing disks, backups and upgrades.

mod durability;
mod faults;
mod maintenance;
mod upgrades;
