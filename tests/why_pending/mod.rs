mod causes;
mod deadlocks;
mod dumps;
mod live;
mod oracle;
mod stage;
