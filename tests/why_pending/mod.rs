mod dumps;
mod live;
mod oracle;
