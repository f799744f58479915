mod ahead;
mod dumps;
mod fix;
mod live;
mod oracle;
