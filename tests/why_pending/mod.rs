mod ahead;
mod causes;
mod deadlocks;
mod dumps;
mod fix;
mod live;
mod oracle;
mod stage;
