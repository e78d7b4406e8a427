//! Keeping the data: through crashes, failing disks, backups and upgrades.

mod durability;
mod faults;
mod keeping;
mod maintenance;
mod upgrades;
