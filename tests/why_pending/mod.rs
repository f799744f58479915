mod dumps;
mod live;
mod oracle;
mod remedies;
